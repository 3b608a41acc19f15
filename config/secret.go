package config

import (
	"fmt"
	"io"
)

const redacted = "[secret]"

// Secret is a setting that shows as "[secret]" however it is printed or encoded.
type Secret struct {
	// A pointer, because fmt reaches into a struct's unexported fields without calling their methods.
	text *string
}

// NewSecret wraps text.
func NewSecret(text string) Secret {
	if text == "" {
		return Secret{}
	}
	return Secret{&text}
}

// Reveal returns the text, for the one call that needs it.
func (s Secret) Reveal() string {
	if s.text == nil {
		return ""
	}
	return *s.text
}

// IsZero reports whether the setting is empty.
func (s Secret) IsZero() bool { return s.text == nil }

func (Secret) String() string { return redacted }

// Format implements fmt.Formatter.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, redacted) }

// MarshalText implements encoding.TextMarshaler.
func (Secret) MarshalText() ([]byte, error) { return []byte(redacted), nil }
