package scalar

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pgcep/pgcep/engine/event"
	"github.com/pgcep/pgcep/engine/internal/number"
	"github.com/pgcep/pgcep/engine/internal/timetext"
)

var (
	field = checkedText("field", func(name string) error {
		_, err := lookUp(fields, name)
		return err
	})
	unit = checkedText("unit", func(name string) error {
		_, err := lookUp(truncations, name)
		return err
	})
)

// lookUp finds a unit's name in any case, singular or plural.
func lookUp[T any](known map[string]T, name string) (T, error) {
	found, ok := known[strings.TrimSuffix(strings.ToLower(name), "s")]
	if !ok {
		return found, fmt.Errorf("%.40q is not one of %s", name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	}
	return found, nil
}

// part is a field of EXTRACT. Its value has scale digits after the point.
type part struct {
	ofTime func(time.Time) int
	// ofDuration is nil for the fields of the calendar.
	ofDuration func(micros int64) int64
	scale      int
	// unbounded fields are infinite for an infinite timestamp. The others are NULL.
	unbounded bool
}

func secondsPart(scale int) part {
	return part{
		ofTime:     func(t time.Time) int { return t.Second()*1e6 + t.Nanosecond()/1e3 },
		ofDuration: func(d int64) int64 { return d % timetext.Minute },
		scale:      scale,
	}
}

var fields = map[string]part{
	"microsecond": secondsPart(0),
	"millisecond": secondsPart(3),
	"second":      secondsPart(6),
	"minute":      {ofTime: time.Time.Minute, ofDuration: func(d int64) int64 { return d % timetext.Hour / timetext.Minute }},
	"hour":        {ofTime: time.Time.Hour, ofDuration: func(d int64) int64 { return d % timetext.Day / timetext.Hour }},
	"day":         {ofTime: time.Time.Day, ofDuration: func(d int64) int64 { return d / timetext.Day }},
	"dow":         {ofTime: func(t time.Time) int { return int(t.Weekday()) }},
	"isodow":      {ofTime: func(t time.Time) int { return sinceMonday(t) + 1 }},
	"doy":         {ofTime: time.Time.YearDay},
	"week":        {ofTime: func(t time.Time) int { _, week := t.ISOWeek(); return week }},
	"month":       {ofTime: func(t time.Time) int { return int(t.Month()) }},
	"quarter":     {ofTime: func(t time.Time) int { return int(t.Month()+2) / 3 }},
	"year":        {ofTime: func(t time.Time) int { return withoutYearZero(t.Year()) }, unbounded: true},
	"isoyear":     {ofTime: func(t time.Time) int { year, _ := t.ISOWeek(); return withoutYearZero(year) }, unbounded: true},
	"epoch": {
		ofTime:     func(t time.Time) int { return int(t.UnixMicro()) },
		ofDuration: func(d int64) int64 { return d },
		scale:      6, unbounded: true,
	},
}

func sinceMonday(t time.Time) int { return int(t.Weekday()+6) % 7 }

func withoutYearZero(year int) int {
	if year < 1 {
		return year - 1
	}
	return year
}

func (p part) value(unscaled int64) event.Value {
	if p.scale == 0 {
		return event.Int(unscaled)
	}
	return number.Trim(event.Decimal(unscaled, p.scale), 0)
}

func extract(c *Call) (event.Value, error) {
	p, err := lookUp(fields, c.Args[0].Text())
	switch t := c.Args[1]; {
	case err != nil:
		return event.Null(), err
	case !infinite(t):
		return p.value(int64(p.ofTime(time.UnixMicro(t.Micros()).UTC()))), nil
	case p.unbounded:
		return event.ParseNumber(t.String())
	}
	return event.Null(), nil
}

func extractFromDuration(c *Call) (event.Value, error) {
	p, err := lookUp(fields, c.Args[0].Text())
	if err != nil {
		return event.Null(), err
	}
	if p.ofDuration == nil {
		return event.Null(), fmt.Errorf("a duration has no %s: use day or epoch", c.Args[0].Text())
	}
	return p.value(p.ofDuration(c.Args[1].Micros())), nil
}

// truncation is a unit of DATE_TRUNC: a fixed length, or a number of months.
type truncation struct {
	micros int64
	months time.Month
}

const week = 7 * timetext.Day

var truncations = map[string]truncation{
	"microsecond": {micros: 1},
	"millisecond": {micros: timetext.Millisecond},
	"second":      {micros: timetext.Second},
	"minute":      {micros: timetext.Minute},
	"hour":        {micros: timetext.Hour},
	"day":         {micros: timetext.Day},
	"week":        {micros: week},
	"month":       {months: 1},
	"quarter":     {months: 3},
	"year":        {months: 12},
}

func (u truncation) floor(micros int64) int64 {
	if u.months == 0 {
		const firstMonday = 4 * timetext.Day
		return floorTo(micros-firstMonday, u.micros) + firstMonday
	}
	year, month, _ := time.UnixMicro(micros).UTC().Date()
	return time.Date(year, month-(month-1)%u.months, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
}

func dateTrunc(c *Call) (event.Value, error) {
	u, err := lookUp(truncations, c.Args[0].Text())
	location := time.UTC
	if err == nil && len(c.Args) > 2 {
		location, err = c.location(2)
	}
	if err != nil || infinite(c.Args[1]) {
		return c.Args[1], err
	}
	offset := offsetAt(c.Args[1].Micros(), location)
	wall := u.floor(c.Args[1].Micros() + offset)
	if u.months == 0 && u.micros < timetext.Day {
		return event.Timestamp(wall - offset), nil
	}
	return event.Timestamp(InstantOf(wall, location)), nil
}

func toDate(t event.Value) (event.Value, error) {
	date := timetext.Date.Append(nil, t.Micros())
	return event.ParsePostgres(string(date), event.KindTimestamp, event.KindNull)
}
