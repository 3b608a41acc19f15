// Package template fills in messages, and keeps the data in them inert.
package template

import (
	"net/url"
	"regexp"
	"strings"
	"unicode"

	"github.com/pgcep/pgcep/engine/event"
	"github.com/pgcep/pgcep/engine/internal/expr"
	"github.com/pgcep/pgcep/engine/internal/jsontext"
	"github.com/pgcep/pgcep/engine/internal/plan"
)

// Compile returns a closure that fills t in from a rule's row. A nil t gives "".
// Only one goroutine may use the closure, and its result shares no memory with the row.
func Compile(t *plan.Template) func(row []event.Value) (string, error) {
	if t == nil {
		t = &plan.Template{}
	}
	values := make([]expr.Func, len(t.Parts))
	for i, part := range t.Parts {
		values[i] = expr.Lenient(part.Expr)
	}
	var text []byte
	return func(row []event.Value) (string, error) {
		if len(values) == 0 {
			return t.Tail, nil
		}
		text = text[:0]
		for i, value := range values {
			v, err := value(row)
			if err != nil {
				return "", err
			}
			text = appendValue(append(text, t.Parts[i].Text...), v, t.Parts[i].Escaping)
		}
		text = append(text, t.Tail...)
		return string(text), nil
	}
}

func appendValue(dst []byte, v event.Value, how plan.Escaping) []byte {
	if how == plan.EscapeJSONValue {
		return v.AppendJSON(dst)
	}
	text := v.String()
	switch how {
	case plan.EscapeJSONString:
		return jsontext.AppendEscaped(dst, text)
	case plan.EscapeSlack:
		return appendSlack(dst, text)
	case plan.EscapeHeader:
		text = blank(text, "")
	case plan.EscapeAddress:
		// What would have been a second address makes this one invalid, and so a dead letter.
		text = blank(text, `,;:<>()[]"\`)
	case plan.EscapeURL:
		text = percentEncode(text)
	}
	return append(dst, text...)
}

// blank turns control characters, line breaks and the given ones into spaces.
func blank(text, also string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == '\u2028' || r == '\u2029' || strings.ContainsRune(also, r) {
			return ' '
		}
		return r
	}, text)
}

func percentEncode(text string) string {
	if text == "." || text == ".." {
		return strings.Repeat("%2E", len(text))
	}
	return strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
}

var (
	slackMarkup    = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	slackBroadcast = regexp.MustCompile(`(?i)@(channel|here|everyone|group)\b`)
)

// appendSlack also parts @ from a broadcast's name with a zero-width space, since some clients act on the bare word.
func appendSlack(dst []byte, text string) []byte {
	text = slackMarkup.Replace(text)
	if last := len(dst) - 1; last >= 0 && dst[last] == '@' {
		dst, text = dst[:last], "@"+text
	}
	if strings.Contains(text, "@") {
		text = slackBroadcast.ReplaceAllString(text, "@\u200b$1")
	}
	return append(dst, text...)
}
