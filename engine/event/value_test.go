package event

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"strings"
	"testing"
)

func number(t testing.TB, text string) Value {
	t.Helper()
	v, err := ParseNumber(text)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestParseNumber(t *testing.T) {
	for text, want := range map[string]string{
		"0": "integer 0", "-0": "integer 0", "+7": "integer 7", "007": "integer 7", "5.": "integer 5",
		"12000.50": "decimal 12000.50", "-.5": "decimal -0.5", "-0.00": "decimal 0.00",
		"9223372036854775807": "integer 9223372036854775807", "-9223372036854775808": "integer -9223372036854775808",
		"9223372036854775808": "decimal 9223372036854775808", "12345678901234567890.12": "decimal 12345678901234567890.12",
		"1e3": "integer 1000", "1.50E1": "decimal 15.0", "15e-4": "decimal 0.0015", "1e21": "decimal 1000000000000000000000",
		"-0e-20": "decimal 0.00000000000000000000", "0.0000000000000000001": "decimal 0.0000000000000000001",
		"nan": "decimal NaN", "+inf": "decimal Infinity", "-Infinity": "decimal -Infinity",
	} {
		if v := number(t, text); v.Kind().String()+" "+v.String() != want {
			t.Errorf("%q gives %s %s, want %s", text, v.Kind(), v, want)
		}
	}
	for _, text := range []string{"", "-", ".", "1,5", "1.2.3", "1e", "e1", "0x10", "--1", "1e1001", "1e-99999999999999999999", "1 2"} {
		if v, err := ParseNumber(text); err == nil {
			t.Errorf("%q gives %s", text, v)
		}
	}
}

// ladder returns values in rising order. Those on one rung are equal.
func ladder(t testing.TB) [][]Value {
	return [][]Value{
		{Bool(false), JSON("false")},
		{Bool(true)},
		{Float(math.Inf(-1)), number(t, "-Infinity")},
		{Float(-1e300)},
		{number(t, "-12345678901234567890.12")},
		{Int(math.MinInt64), number(t, "-9223372036854775808.0")},
		{Decimal(-15, 1), Float(-1.5)},
		{Int(0), Decimal(0, 2), Decimal(0, 25), Float(0), Float(math.Copysign(0, -1))},
		{Decimal(1, 25), Float(1e-25)},
		{Decimal(1, 1), Float(0.1), JSON(" 0.10 ")},
		{number(t, "0.10000000000000000001")},
		{Int(1), Decimal(10, 1), Decimal(100, 2), Float(1), number(t, "1.0000000000000000000000")},
		{Int(1 << 53), Float(1 << 53)},
		{Int(1<<53 + 1)},
		{Int(math.MaxInt64)},
		{Decimal(1, -21), Float(1e21)},
		{number(t, "1e400")},
		{Float(math.Inf(1)), number(t, "Infinity")},
		{Float(math.NaN()), number(t, "NaN")},
		{Text("")},
		{Text("\x00")},
		{Text("\x01")},
		{Text("1")},
		{Text("é"), JSON(`"\u00e9"`)},
		{Timestamp(math.MinInt64)},
		{Timestamp(0), {kind: KindTimestamp, scale: dateOnly}},
		{Duration(-1)},
		{Duration(0)},
		{Array(nil), JSON("[ ]")},
		{Array([]Value{Int(1)}), JSON("[1.0]")},
		{Array([]Value{Int(1), Text("a")}), JSON(`[1, "a"]`)},
		{Array([]Value{Int(1), Null()})},
		{Array([]Value{Array([]Value{Int(1)})}), JSON("[[1]]")},
		{JSON("{}")},
		{JSON(`{"a":1,"b":[2]}`), JSON("{\"b\": [2.0],\n \"a\": 0, \"a\": 1}")},
		{NotSent()},
		{Null(), JSON("null")},
	}
}

func TestOrderAndKeysAgree(t *testing.T) {
	rungs := ladder(t)
	for i, low := range rungs {
		for j, high := range rungs {
			for _, a := range low {
				for _, b := range high {
					if got := Order(a, b); got != cmp.Compare(i, j) {
						t.Errorf("Order(%s, %s) = %d", a, b, got)
					}
					if got := bytes.HasPrefix(a.AppendKey(nil), b.AppendKey(nil)); got != (i == j) {
						t.Errorf("the key of %s starts with that of %s: %v", a, b, got)
					}
				}
			}
		}
	}
}

func TestCompareReadsTextAsTheOtherType(t *testing.T) {
	for _, c := range []struct {
		a, b Value
		want int
		err  string
	}{
		{a: Text("10"), b: Int(9), want: 1},
		{a: Timestamp(1000), b: Text("1970-01-01T01:00:00.001+01:00")},
		{a: Int(1), b: Timestamp(1000)},
		{a: Duration(1500), b: Decimal(15, 1)},
		{a: Text("1 mon"), b: Duration(1), want: 1},
		{a: Bool(true), b: Text("TRUE")},
		{a: Int(1), b: Text("one"), err: `"one" is not a number`},
		{a: Int(1), b: Bool(true), err: `cannot compare the integer "1" with the boolean "true"`},
		{a: NotSent(), b: NotSent(), err: "(not sent)"},
	} {
		got, err := Compare(c.a, c.b)
		if got != c.want || (err == nil) != (c.err == "") || err != nil && !strings.Contains(err.Error(), c.err) {
			t.Errorf("Compare(%s, %s) = %d, %v", c.a, c.b, got, err)
		}
	}
}

func TestJSONOfValues(t *testing.T) {
	for want, v := range map[string]Value{
		`12000.50`: Decimal(1200050, 2), `"NaN"`: Float(math.NaN()), `1e+21`: Float(1e21), `0.25`: Float(0.25),
		`"a\"\\\n\u0000\u2028<é` + "\ufffd\"": Text("a\"\\\n\x00\u2028<é\xff"),
		`"1969-12-31T23:59:59.5Z"`:            Timestamp(-500000), `"infinity"`: Timestamp(math.MaxInt64),
		`"1 day 02:00:00"`: Duration(26 * 3600e6), `[1,null,"x"]`: Array([]Value{Int(1), Null(), Text("x")}),
		`{"a b":[1,2]}`: JSON("{\"a b\":\n [1, 2]}"),
	} {
		if got := v.AppendJSON(nil); string(got) != want || !json.Valid(got) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestScalarsDoNotAllocate(t *testing.T) {
	wide, buf := "12345678901234567890.12", make([]byte, 0, 1024)
	texts := map[string]Kind{
		"t": KindBool, "-12": KindInt, wide: KindDecimal, "-$1,234.50": KindDecimal, "0.1": KindFloat, "x": KindText,
		"2026-01-01 10:00:00.5+00": KindTimestamp, "1 day 02:00:00": KindDuration,
	}
	for text, kind := range texts {
		if n := testing.AllocsPerRun(10, func() {
			v, _ := ParsePostgres(text, kind, KindNull)
			buf = v.AppendBinary(v.AppendKey(buf[:0]))
			Order(v, Float(0.1))
		}); n != 0 {
			t.Errorf("%s allocates %v times", text, n)
		}
	}
}

func TestBinaryRoundTrip(t *testing.T) {
	for _, rung := range ladder(t) {
		for _, v := range rung {
			encoded := append(v.AppendBinary(nil), 42)
			for cut := range len(encoded) - 1 {
				if _, _, err := ReadBinary(encoded[:cut]); err == nil {
					t.Errorf("%s reads from %d of its bytes", v, cut)
				}
			}
			got, rest, err := ReadBinary(encoded)
			clear(encoded[:len(encoded)-1])
			if err != nil || got != v || !bytes.Equal(rest, []byte{42}) {
				t.Errorf("%s reads back as %s, %v, %v", v, got, rest, err)
			}
		}
	}
}

func FuzzReadBinary(f *testing.F) {
	for _, rung := range ladder(f) {
		f.Add(rung[0].AppendBinary(nil))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v, _, err := ReadBinary(data)
		if err != nil {
			return
		}
		if again, _, err := ReadBinary(v.AppendBinary(nil)); err != nil || again != v {
			t.Fatalf("%#v reads back as %#v, %v", v, again, err)
		}
		_, _, _ = v.String(), v.AppendKey(nil), v.AppendPostgres(nil)
		if Order(v, Int(1)) != -Order(Int(1), v) {
			t.Fatalf("%#v has no place in the order", v)
		}
	})
}
