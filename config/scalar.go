package config

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"
)

var (
	secretType   = reflect.TypeFor[Secret]()
	durationType = reflect.TypeFor[time.Duration]()
	pathType     = reflect.TypeFor[Path]()
)

func (d *decoder) decodeScalar(n *yaml.Node, into reflect.Value, path string, tag reflect.StructTag) {
	if n.Kind != yaml.ScalarNode {
		d.failAt(n.Line, "%s takes a single value", path)
		return
	}
	text, unset := expand(n.Value)
	switch {
	case unset != "" && d.allowsUnset:
		d.skipped[path] = true
	case unset != "":
		d.failAt(n.Line, "%s uses the environment variable %s, which is not set", path, unset)
	default:
		if err := d.set(into, text, path, tag); err != nil {
			d.failAt(n.Line, "%s %v", path, err)
		}
	}
}

var variable = regexp.MustCompile(`\$\$\{|\$\{(\w+)(:-[^}]*)?\}`)

// expand fills in ${NAME} and ${NAME:-default}, and names a variable that is not set. "$${" is a plain "${".
func expand(text string) (expanded, unset string) {
	expanded = variable.ReplaceAllStringFunc(text, func(match string) string {
		parts := variable.FindStringSubmatch(match)
		value, isSet := os.LookupEnv(parts[1])
		switch {
		case parts[1] == "":
			return "${"
		case value == "" && parts[2] != "":
			return parts[2][len(":-"):]
		case !isSet:
			unset = parts[1]
		}
		return value
	})
	return expanded, unset
}

func (d *decoder) set(into reflect.Value, text, path string, tag reflect.StructTag) error {
	if into.Type() == secretType {
		// A secret that was read from a file often keeps that file's last line end.
		into.Set(reflect.ValueOf(NewSecret(strings.TrimRight(text, "\r\n"))))
		return nil
	}
	if strings.ContainsRune(text, '\uFFFD') {
		return errors.New("is not UTF-8; save the file as UTF-8")
	}
	text = strings.TrimSpace(text)
	switch {
	case into.Type() == pathType:
		into.SetString(d.relative(text))
	case into.Type() == durationType:
		return setDuration(into, text, strings.HasSuffix(path, "_ms"), tag.Get("min") == "0")
	case into.CanInt():
		return setInt(into, text, tag)
	case into.CanFloat():
		f, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return errors.New("must be a number, such as 0.9")
		}
		into.SetFloat(f)
	case into.Kind() == reflect.Bool:
		return setBool(into, text)
	case tag.Get("oneof") != "":
		choices := strings.Fields(tag.Get("oneof"))
		if !slices.Contains(choices, strings.ToLower(text)) {
			return fmt.Errorf("must be one of %s", strings.Join(choices, ", "))
		}
		into.SetString(strings.ToLower(text))
	default:
		into.SetString(text)
	}
	return nil
}

// relative resolves a path against the configuration's directory.
func (d *decoder) relative(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(d.file), path)
}

func setBool(into reflect.Value, text string) error {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		into.SetBool(true)
	case "false", "no", "off":
		into.SetBool(false)
	default:
		return errors.New("must be true or false")
	}
	return nil
}

var byteUnits = map[string]float64{
	"b": 1, "kb": 1 << 10, "kib": 1 << 10, "mb": 1 << 20, "mib": 1 << 20, "gb": 1 << 30, "gib": 1 << 30,
}

func setInt(into reflect.Value, text string, tag reflect.StructTag) error {
	n, err := parseInt(text)
	if err != nil && tag.Get("unit") == "bytes" {
		var ok bool
		if n, ok = parseQuantity(text, byteUnits); !ok {
			return errors.New("must be a size, such as 512MB")
		}
	} else if err != nil {
		return errors.New("must be a whole number")
	}
	if least, _ := strconv.ParseInt(tag.Get("min"), 10, 64); n < least {
		return fmt.Errorf("must be at least %d", least)
	}
	into.SetInt(n)
	return nil
}

func parseInt(text string) (int64, error) {
	return strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
}

var timeUnits = func() map[string]float64 {
	units := map[string]float64{}
	for length, names := range map[time.Duration]string{
		time.Millisecond:   "ms millisecond milliseconds",
		time.Second:        "s sec second seconds",
		time.Minute:        "m min minute minutes",
		time.Hour:          "h hour hours",
		24 * time.Hour:     "d day days",
		7 * 24 * time.Hour: "w week weeks",
	} {
		for name := range strings.FieldsSeq(names) {
			units[name] = float64(length)
		}
	}
	return units
}()

func setDuration(into reflect.Value, text string, inMilliseconds, mayBeZero bool) error {
	mend := "must be a duration with its unit, such as 500ms, 5m or 7d"
	if inMilliseconds {
		text, mend = strings.ReplaceAll(text, "_", "")+"ms", "must be a whole number of milliseconds; the key without _ms takes a duration such as 5m"
	}
	n, ok := parseQuantity(text, timeUnits)
	switch {
	case !ok, inMilliseconds && strings.ContainsAny(text, ". "):
		return errors.New(mend)
	case n < int64(time.Millisecond) && !mayBeZero:
		return errors.New("must be at least 1 ms")
	}
	into.SetInt(n)
	return nil
}

var term = regexp.MustCompile(`^(\d+(?:\.\d+)?) *([a-z]+) *`)

// parseQuantity adds up numbers with units, as in "1h30m" or "7 days".
func parseQuantity(text string, units map[string]float64) (int64, bool) {
	var sum float64
	for text = strings.ToLower(text); ; {
		parts := term.FindStringSubmatch(text)
		if parts == nil || units[parts[2]] == 0 {
			return 0, false
		}
		n, _ := strconv.ParseFloat(parts[1], 64)
		sum += n * units[parts[2]]
		if text = text[len(parts[0]):]; text == "" {
			return int64(sum), sum < math.MaxInt64
		}
	}
}
