package event

import (
	"encoding/json"
	"testing"
)

var postgresTexts = []struct {
	oid        uint32
	text, json string
}{
	{16, "true", `true`},
	{20, "-9223372036854775808", `-9223372036854775808`},
	{1700, "12345678901234567890.10", `12345678901234567890.10`},
	{1700, "NaN", `"NaN"`},
	{1700, "-Infinity", `"-Infinity"`},
	{701, "1.5e-07", `1.5e-07`},
	{701, "-0", `-0`},
	{701, "Infinity", `"Infinity"`},
	{1184, "2026-01-01 10:00:00.123456+00", `"2026-01-01T10:00:00.123456Z"`},
	{1184, "0044-03-15 12:00:00+00 BC", `"0044-03-15T12:00:00Z BC"`},
	{1184, "-infinity", `"-infinity"`},
	{1184, "294276-12-31 23:59:59+00", `"294276-12-31 23:59:59+00"`},
	{1082, "2024-02-29", `"2024-02-29"`},
	{1082, "0001-02-29 BC", `"0001-02-29 BC"`},
	{1082, "5874897-12-31", `"5874897-12-31"`},
	{1186, "00:00:00", `"00:00:00"`},
	{1186, "36:00:00.5", `"36:00:00.5"`},
	{1186, "-1 days +02:00:00", `"-1 days +02:00:00"`},
	{1186, "3 days -00:00:00.000001", `"3 days -00:00:00.000001"`},
	{1186, "1 year 2 mons", `"1 year 2 mons"`},
	{1186, "2147483647 days", `"2147483647 days"`},
	{1186, "infinity", `"infinity"`},
	{3802, `{"n": 123456789012345678901234567890}`, `{"n":123456789012345678901234567890}`},
	{1007, "{}", `[]`},
	{1007, "[0:1]={1,NULL}", `[1,null]`},
	{1007, "[1:2][-3:-3]={{1},{2}}", `[[1],[2]]`},
	{1009, `{"","NULL",NULL,"a,b","q\"\\ {",é}`, `["","NULL",null,"a,b","q\"\\ {","é"]`},
	{1185, `{"2026-01-01 10:00:00+00",infinity}`, `["2026-01-01T10:00:00Z","infinity"]`},
	{3807, `{"{\"a\": 1}","null"}`, `[{"a":1},null]`},
	{1000, "{t,f}", `[true,false]`},
	{600, "(1,2)", `"(1,2)"`},
}

func TestPostgresTextRoundTrips(t *testing.T) {
	for _, c := range postgresTexts {
		kind, element := KindOfPostgres(c.oid)
		v, err := ParsePostgres(c.text, kind, element)
		if err != nil || string(v.AppendPostgres(nil)) != c.text || string(v.AppendJSON(nil)) != c.json {
			t.Errorf("%s gives %s and %s, %v", c.text, v.AppendPostgres(nil), v.AppendJSON(nil), err)
		}
	}
}

func TestPostgresTextIsNormalized(t *testing.T) {
	for _, c := range []struct {
		kind       Kind
		text, want string
	}{
		{KindDecimal, "-$1,234.50", "-1234.50"},
		{KindDecimal, "-$92,233,720,368,547,758.08", "-92233720368547758.08"},
		{KindTimestamp, "1800-01-01 00:53:28+00:53:28", "1800-01-01T00:00:00Z"},
		{KindTimestamp, "2026-01-01 10:00:00", "2026-01-01T10:00:00Z"},
		{KindDuration, "1h30m", "01:30:00"},
		{KindDuration, "1.5 Days", "1 day 12:00:00"},
		{KindDuration, "P1DT2M0.5S", "1 day 00:02:00.5"},
		{KindDuration, "@ 2 hours ago", "-02:00:00"},
	} {
		if v, err := ParsePostgres(c.text, c.kind, KindNull); err != nil || v.Kind() != c.kind || v.String() != c.want {
			t.Errorf("%s gives the %s %s, %v", c.text, v.Kind(), v, err)
		}
	}
}

func TestMalformedPostgresText(t *testing.T) {
	for kind, texts := range map[Kind][]string{
		KindBool: {"", "2"}, KindInt: {"1.5", "9223372036854775808"}, KindDecimal: {"$", "1,0"}, KindFloat: {"x"},
		KindTimestamp: {"2026-02-29", "2026-01-01 25:00:00"}, KindDuration: {"", "5", "5 parsecs", "1:99"},
		KindArray: {"", "{", "{1,}", "{,1}", "{1}}", `{"1}`, "[a:1]={1}", "{x}", "{{{{{{{1}}}}}}}"},
	} {
		for _, text := range texts {
			if v, err := ParsePostgres(text, kind, KindInt); err == nil {
				t.Errorf("the %s %q gives %s", kind, text, v)
			}
		}
	}
}

func FuzzParsePostgres(f *testing.F) {
	for _, c := range postgresTexts {
		kind, element := KindOfPostgres(c.oid)
		f.Add(c.text, uint8(kind), uint8(element))
	}
	f.Fuzz(func(t *testing.T, text string, k, e uint8) {
		kind, element := Kind(k)%KindAny, Kind(e)%KindAny
		v, err := ParsePostgres(text, kind, element)
		if err != nil {
			return
		}
		written := string(v.AppendPostgres(nil))
		if again, err := ParsePostgres(written, kind, element); err != nil || Order(v, again) != 0 {
			t.Fatalf("%q is written as %q, which gives %s, %v", text, written, again, err)
		}
		if stored, _, err := ReadBinary(v.AppendBinary(nil)); err != nil || stored != v {
			t.Fatalf("%q is restored as %s, %v", text, stored, err)
		}
		if kind != KindJSON && element != KindJSON && !json.Valid(v.AppendJSON(nil)) {
			t.Fatalf("%q gives %s", text, v.AppendJSON(nil))
		}
	})
}
