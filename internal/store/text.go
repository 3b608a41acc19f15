package store

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/jackc/pgx/v5"
)

const replacement = "\uFFFD"

// storable replaces what no Postgres text can hold: NUL and invalid UTF-8.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, replacement), "\x00", replacement)
}

// jsonEscape matches a surrogate pair, else half of one or a NUL, else any other escape.
var jsonEscape = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\ud[89a-f]..|\\u0000|\\.`)

// storableJSONB also replaces the escapes that JSON allows and jsonb does not.
func storableJSONB(text string) string {
	if strings.Contains(text, `\u`) {
		text = jsonEscape.ReplaceAllStringFunc(text, func(escape string) string {
			if len(escape) == len(`\u0000`) {
				return replacement
			}
			return escape
		})
	}
	return storable(text)
}

// spellOut writes the characters above highest as U+20AC, for a database whose encoding lacks them.
func spellOut(text string, highest rune) string {
	var out strings.Builder
	for _, r := range text {
		if r > highest || r == 0 {
			_, _ = fmt.Fprintf(&out, "%U", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// label returns a name or an error in a form that the database takes, whatever its encoding.
func label(conn *pgx.Conn, text string) string {
	if conn.PgConn().ParameterStatus("server_encoding") == "UTF8" {
		return storable(text)
	}
	return spellOut(text, unicode.MaxASCII)
}

// orNull makes an empty text NULL.
func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
