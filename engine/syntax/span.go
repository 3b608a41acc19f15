package syntax

// File is a text that rules were read from.
type File struct {
	Name string
	Text string
}

// Span is a range of bytes in a file.
type Span struct {
	File       *File
	Start, End int
}

// Text returns what the span covers.
func (s Span) Text() string {
	if s.File == nil {
		return ""
	}
	return s.File.Text[s.Start:s.End]
}
