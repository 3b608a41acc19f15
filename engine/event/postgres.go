package event

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/pgcep/pgcep/engine/internal/timetext"
)

// postgresTypes lists built-in types by their own OID and that of their array.
var postgresTypes = []struct {
	oid, array uint32
	kind       Kind
}{
	{16, 1000, KindBool},
	{20, 1016, KindInt},         // bigint
	{21, 1005, KindInt},         // smallint
	{23, 1007, KindInt},         // integer
	{26, 1028, KindInt},         // oid
	{700, 1021, KindFloat},      // real
	{701, 1022, KindFloat},      // double precision
	{790, 791, KindDecimal},     // money
	{1700, 1231, KindDecimal},   // numeric
	{1082, 1182, KindTimestamp}, // date
	{1114, 1115, KindTimestamp},
	{1184, 1185, KindTimestamp}, // with time zone
	{1186, 1187, KindDuration},
	{114, 199, KindJSON},
	{3802, 3807, KindJSON}, // jsonb
	{17, 1001, KindText},   // bytea
	{18, 1002, KindText},   // "char"
	{19, 1003, KindText},   // name
	{25, 1009, KindText},
	{142, 143, KindText},   // xml
	{650, 651, KindText},   // cidr
	{774, 775, KindText},   // macaddr8
	{829, 1040, KindText},  // macaddr
	{869, 1041, KindText},  // inet
	{1042, 1014, KindText}, // character
	{1043, 1015, KindText}, // character varying
	{1083, 1183, KindText}, // time
	{1266, 1270, KindText}, // time with time zone
	{1560, 1561, KindText}, // bit
	{1562, 1563, KindText}, // bit varying
	{2950, 2951, KindText}, // uuid
}

// KindOfPostgres returns the kind of a Postgres type and, for an array, that
// of its elements. Any type that it does not know is text.
func KindOfPostgres(oid uint32) (kind, element Kind) {
	for _, t := range postgresTypes {
		switch oid {
		case t.oid:
			return t.kind, KindNull
		case t.array:
			return KindArray, t.kind
		}
	}
	return KindText, KindNull
}

// ParsePostgres reads what Postgres prints with DateStyle ISO and lc_monetary C.
// A date or a timestamp without a zone is in UTC. What the kind cannot hold,
// such as an interval of months, stays text. The value may point into text.
func ParsePostgres(text string, kind, element Kind) (Value, error) {
	switch kind {
	case KindBool:
		return parseBool(text)
	case KindInt:
		if v, ok := parseSmall(text); ok && v.kind == KindInt {
			return v, nil
		}
		return Value{}, notA("an integer", text)
	case KindDecimal:
		return parseDecimal(text)
	case KindFloat:
		f, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return Value{}, notA("a float", text)
		}
		return Float(f), nil
	case KindTimestamp:
		return parseTimestamp(text)
	case KindDuration:
		return parseInterval(text)
	case KindArray:
		return parseArray(text, element)
	case KindJSON:
		return JSON(text), nil
	}
	return Text(text), nil
}

func parseBool(text string) (Value, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "t", "true", "y", "yes", "on", "1":
		return Bool(true), nil
	case "f", "false", "n", "no", "off", "0":
		return Bool(false), nil
	}
	return Value{}, notA("a boolean", text)
}

func parseDecimal(text string) (Value, error) {
	if strings.HasPrefix(strings.TrimPrefix(text, "-"), "$") {
		return parseMoney(text)
	}
	v, err := ParseNumber(text)
	if err == nil {
		v.kind = KindDecimal
	}
	return v, err
}

func parseMoney(text string) (Value, error) {
	digits := make([]byte, 0, 32)
	for i := range len(text) {
		if text[i] != '$' && text[i] != ',' {
			digits = append(digits, text[i])
		}
	}
	v, ok := parseSmall(view(digits))
	if !ok {
		return Value{}, notA("an amount of money", text)
	}
	return Decimal(v.num, int(v.scale)), nil
}

func parseTimestamp(text string) (Value, error) {
	micros, form, err := timetext.ParseTimestamp(text)
	switch {
	case err == nil && form == timetext.DateOnly:
		return Value{kind: KindTimestamp, num: micros, scale: dateOnly}, nil
	case err == nil:
		return Timestamp(micros), nil
	case errors.Is(err, timetext.ErrRange):
		return Text(text), nil
	}
	return Value{}, fmt.Errorf("%w: %w", notA("a timestamp", text), err)
}

func parseInterval(text string) (Value, error) {
	interval, err := timetext.ParseInterval(text)
	if err != nil && !errors.Is(err, timetext.ErrRange) {
		return Value{}, fmt.Errorf("%w: %w", notA("a duration", text), err)
	}
	micros, tooLong := interval.Length()
	extraDays := interval.Days - micros/timetext.Day
	if err != nil || tooLong != nil || interval.Months != 0 || int64(int16(extraDays)) != extraDays {
		return Text(text), nil
	}
	return Value{kind: KindDuration, num: micros, scale: int16(extraDays)}, nil
}

// AppendPostgres appends text that Postgres reads back as the same value. NULL has no text.
func (v Value) AppendPostgres(dst []byte) []byte {
	switch v.kind {
	case KindBool:
		return strconv.AppendBool(dst, v.Bool())
	case KindInt, KindDecimal, KindFloat:
		return v.appendNumber(dst)
	case KindTimestamp:
		return v.appendTimestamp(dst, timetext.Postgres)
	case KindDuration:
		return v.appendDuration(dst)
	case KindArray:
		return v.appendBraces(v.appendBounds(dst))
	}
	return append(dst, v.text...)
}
