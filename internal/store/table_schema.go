package store

// LeavesSchema reports whether a db_write target could name a table outside the results schema.
func LeavesSchema(target, resultsSchema string) bool {
	written, folded, err := parseTarget(target, resultsSchema)
	return err == nil && (written.Schema != resultsSchema || folded.Schema != resultsSchema)
}
