package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"gopkg.in/yaml.v3"
)

// decoder fills settings from YAML nodes. It stands in for the library's
// decoding, whose errors quote values and know no nearest key.
type decoder struct {
	file          string
	needsPostgres bool
	allowsUnset   bool

	// lines holds the line of each setting that the file gives, by its dotted path.
	lines map[string]int
	// skipped holds the paths whose variable is unset, where that is allowed.
	skipped  map[string]bool
	problems []problem
}

type problem struct {
	line    int
	message string
}

type entry struct{ key, value *yaml.Node }

func (d *decoder) failAt(line int, format string, args ...any) {
	d.problems = append(d.problems, problem{line, fmt.Sprintf(format, args...)})
}

func (d *decoder) err() error {
	slices.SortFunc(d.problems, func(a, b problem) int {
		return cmp.Or(a.line-b.line, strings.Compare(a.message, b.message))
	})
	var all []error
	for _, p := range slices.Compact(d.problems) {
		all = append(all, fmt.Errorf("%s:%d: %s", d.file, max(p.line, 1), p.message))
	}
	return errors.Join(all...)
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

func target(n *yaml.Node) *yaml.Node { return cmp.Or(n.Alias, n) }

func (d *decoder) decode(n *yaml.Node, into reflect.Value, path string, tag reflect.StructTag) {
	n = target(n)
	switch kind := into.Kind(); {
	case isNull(n):
	case into.Type() == reflect.TypeFor[KafkaTLS]() && n.Kind == yaml.ScalarNode:
		d.decodeScalar(n, into.FieldByName("Enabled"), path, tag)
	case kind == reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		d.decode(n, into.Elem(), path, tag)
	case kind == reflect.Struct && into.Type() != secretType:
		d.decodeStruct(n, into, path)
	case kind == reflect.Map:
		d.decodeMap(n, into, path)
	case kind == reflect.Slice:
		d.decodeList(n, into, path, tag)
	default:
		d.decodeScalar(n, into, path, tag)
	}
}

// entries returns a mapping's pairs, followed by those that it merges in with "<<".
func (d *decoder) entries(n *yaml.Node, path string, depth int) []entry {
	if n.Kind != yaml.MappingNode || depth > 4 {
		d.failAt(n.Line, `%s must hold "key: value" pairs, with a space after each colon`, cmp.Or(path, "the file"))
		return nil
	}
	var own, merged []entry
	first := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], target(pair[1])
		switch {
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			for _, item := range value.Content {
				merged = append(merged, d.entries(target(item), path, depth+1)...)
			}
		case key.Tag == "!!merge":
			merged = append(merged, d.entries(value, path, depth+1)...)
		case first[key.Value] != 0:
			d.failAt(key.Line, "%s is given twice, first on line %d", join(path, keyName(key)), first[key.Value])
		default:
			first[key.Value] = key.Line
			own = append(own, entry{key, value})
		}
	}
	for _, e := range merged {
		if first[e.key.Value] == 0 {
			first[e.key.Value] = e.key.Line
			own = append(own, e)
		}
	}
	return own
}

// keysOf returns a struct's fields by each key that sets them.
func keysOf(t reflect.Type) map[string]reflect.StructField {
	keys := map[string]reflect.StructField{}
	for field := range t.Fields() {
		if key := field.Tag.Get("key"); key != "" {
			keys[key] = field
			if field.Type == durationType {
				keys[key+"_ms"] = field
			}
		}
	}
	return keys
}

func (d *decoder) decodeStruct(n *yaml.Node, into reflect.Value, path string) {
	keys := keysOf(into.Type())
	for _, e := range d.entries(n, path, 0) {
		name := e.key.Value
		if strings.HasPrefix(path, "kafka.") {
			name = strings.ReplaceAll(name, ".", "_") // Kafka's own documentation writes linger.ms
		}
		field, known := keys[name]
		switch setting := join(path, field.Tag.Get("key")); {
		case path == "" && name == rulesKey:
		case !known:
			d.unknownKey(e, path, slices.Sorted(maps.Keys(keys)))
		case d.given(setting):
			d.failAt(e.key.Line, "%s repeats the setting of line %d; keep one", join(path, name), d.lines[setting])
		default:
			d.lines[setting] = e.key.Line
			d.decode(e.value, into.FieldByIndex(field.Index), join(path, name), field.Tag)
		}
	}
}

func (d *decoder) decodeMap(n *yaml.Node, into reflect.Value, path string) {
	into.Set(reflect.MakeMap(into.Type()))
	for _, e := range d.entries(n, path, 0) {
		if strings.Contains(e.key.Value, ":") {
			d.failAt(e.key.Line, "%s needs a space after its colon", join(path, keyName(e.key)))
			continue
		}
		setting := join(path, e.key.Value)
		d.lines[setting] = e.key.Line
		value := reflect.New(into.Type().Elem()).Elem()
		d.decode(e.value, value, setting, "")
		into.SetMapIndex(reflect.ValueOf(e.key.Value), value)
	}
}

// decodeList takes a lone value as a list of one.
func (d *decoder) decodeList(n *yaml.Node, into reflect.Value, path string, tag reflect.StructTag) {
	items := n.Content
	if n.Kind != yaml.SequenceNode {
		items = []*yaml.Node{n}
	}
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		d.decodeScalar(target(item), into.Index(i), path, tag)
	}
}

func (d *decoder) unknownKey(e entry, path string, known []string) {
	if path == "" {
		known = append(known, rulesKey)
	}
	name, near := keyName(e.key), nearest(keyName(e.key), known)
	switch {
	case name == near:
		d.failAt(e.key.Line, "%s needs a colon and a space before its value", join(path, name))
	case near != "":
		d.failAt(e.key.Line, "unknown key %q; did you mean %q?", join(path, name), near)
	case isNull(e.value) && path != "": // may be the tail of a password that a comma cut off
		d.failAt(e.key.Line, "%s has an unknown key with no value; a value that holds a comma needs quotes", path)
	default:
		d.failAt(e.key.Line, "unknown key %q; the keys here are %s", join(path, name), strings.Join(known, ", "))
	}
}

var keyPrefix = regexp.MustCompile(`^[\pL\pN_.-]*`)

// keyName drops what follows the name in a key such as "password:hunter2".
func keyName(key *yaml.Node) string { return keyPrefix.FindString(key.Value) }

func nearest(name string, known []string) string {
	name = strings.ToLower(name)
	best, bestDistance := "", max(2, len(name)/3)+1
	for _, candidate := range known {
		if distance := levenshtein.ComputeDistance(name, candidate); distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	return best
}

func join(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }
