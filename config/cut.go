package config

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// lineBreak matches what the YAML parser counts as the end of a line.
var lineBreak = regexp.MustCompile(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`)

func rulesIndex(root *yaml.Node) int {
	for i := 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		if root.Content[i].Value == rulesKey {
			return i
		}
	}
	return -1
}

// cutRules returns a YAML text that holds only the document's rules, each at
// its old line and column, or "" if it has no such key. Rule texts are stored in
// the database, so settings go, and so do comments, which may be old settings.
func cutRules(text string, document *yaml.Node) (string, error) {
	root := document.Content[0]
	at := rulesIndex(root)
	if at < 0 {
		return "", nil
	}
	key, flow := root.Content[at], root.Style&yaml.FlowStyle != 0
	section := text
	if at+2 < len(root.Content) {
		section = text[:offsetOf(text, root.Content[at+2])]
		if flow {
			section += "}"
		}
	}
	before := strings.Repeat("\n", key.Line-1) + strings.Repeat(" ", key.Column-1)
	if flow {
		before = "{" + strings.TrimPrefix(before, " ")
	}
	cut := before + section[offsetOf(text, key):]

	// A line of a multi-line value may look just like a comment elsewhere; then the comments stay.
	for _, candidate := range []string{withoutComments(cut, document), cut} {
		if again, err := parse("", candidate); err == nil && len(again.Content[0].Content) == 2 &&
			sameNode(again.Content[0].Content[1], root.Content[at+1]) {
			return candidate, nil
		}
	}
	return "", errors.New("rules must not refer to an anchor among the settings")
}

func offsetOf(text string, n *yaml.Node) int {
	offset := 0
	if breaks := lineBreak.FindAllStringIndex(text, n.Line-1); len(breaks) > 0 {
		offset = breaks[len(breaks)-1][1]
	}
	column := 1
	for i := range text[offset:] {
		if column == n.Column {
			return offset + i
		}
		column++
	}
	return len(text)
}

// withoutComments empties the lines that the parser took as comments.
func withoutComments(text string, document *yaml.Node) string {
	comments := map[string]bool{}
	collectComments(document, comments)
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if comments[strings.TrimSpace(line)] {
			lines[i] = ""
		}
	}
	return strings.Join(lines, "\n")
}

func collectComments(n *yaml.Node, into map[string]bool) {
	for line := range strings.Lines(n.HeadComment + "\n" + n.FootComment) {
		if line = strings.TrimSpace(line); line != "" {
			into[line] = true
		}
	}
	for _, child := range n.Content {
		collectComments(child, into)
	}
}

func sameNode(a, b *yaml.Node) bool {
	return a.Kind == b.Kind && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, sameNode)
}
