package runtime

import "slices"

// Doubt makes the rules that read a collection, or with "" all rules, blind up to a time.
func (rt *Runtime) Doubt(collection string, until int64, changesOnly bool) {
	for _, n := range rt.rules {
		reads := collection == "" || slices.Contains(n.rule.Tables, collection)
		if reads && (!changesOnly || n.rule.NeedsHistory) {
			n.blind(until)
		}
	}
}
