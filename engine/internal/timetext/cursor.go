// Package timetext reads and writes timestamps and intervals, in microseconds.
package timetext

import (
	"errors"
	"strings"
)

// Lengths of time in microseconds.
const (
	Millisecond int64 = 1000
	Second            = 1000 * Millisecond
	Minute            = 60 * Second
	Hour              = 60 * Minute
	Day               = 24 * Hour
)

// ErrRange means that the text is well formed, but does not fit 64 bits of microseconds.
var ErrRange = errors.New("it is out of range")

// cursor is the text that is still to be read.
type cursor string

// take consumes one byte if it is among those given.
func (c *cursor) take(among string) bool {
	for i := 0; i < len(among) && len(*c) > 0; i++ {
		if (*c)[0] == among[i] {
			*c = (*c)[1:]
			return true
		}
	}
	return false
}

// word consumes a word, in any case.
func (c *cursor) word(w string) bool {
	if len(*c) < len(w) || !strings.EqualFold(string((*c)[:len(w)]), w) {
		return false
	}
	*c = (*c)[len(w):]
	return true
}

func (c *cursor) spaces() {
	for len(*c) > 0 && (*c)[0] == ' ' {
		*c = (*c)[1:]
	}
}

// number consumes up to limit digits.
func (c *cursor) number(limit int) (n int64, digits int) {
	s := *c
	for ; digits < limit && digits < len(s) && s[digits]-'0' <= 9; digits++ {
		n = n*10 + int64(s[digits]-'0')
	}
	*c = s[digits:]
	return n, digits
}

// fraction consumes the digits after a point, as millionths. It drops finer
// ones, so that an instant never moves into the next window.
func (c *cursor) fraction() int64 {
	n, digits := c.number(6)
	for ; digits < 6; digits++ {
		n *= 10
	}
	*c = cursor(strings.TrimLeft(string(*c), "0123456789"))
	return n
}

// sign consumes an optional sign.
func (c *cursor) sign() int64 {
	if c.take("-") {
		return -1
	}
	c.take("+")
	return 1
}

// FloorDiv divides and rounds down. The divisor is positive.
func FloorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

// appendPadded appends n with at least width digits.
func appendPadded(dst []byte, n uint64, width int) []byte {
	var digits [20]byte
	i := len(digits)
	for ; n > 0 || width > 0; n, width = n/10, width-1 {
		i--
		digits[i] = byte('0' + n%10)
	}
	return append(dst, digits[i:]...)
}

// appendClock appends HH:MM:SS, and as much of a fraction as there is.
func appendClock(dst []byte, micros uint64) []byte {
	seconds, fraction := micros/1e6, micros%1e6
	dst = append(appendPadded(dst, seconds/3600, 2), ':')
	dst = append(appendPadded(dst, seconds/60%60, 2), ':')
	dst = appendPadded(dst, seconds%60, 2)
	if fraction == 0 {
		return dst
	}
	width := 6
	for ; fraction%10 == 0; fraction /= 10 {
		width--
	}
	return appendPadded(append(dst, '.'), fraction, width)
}
