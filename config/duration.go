package config

import (
	"fmt"
	"strings"
	"time"
)

// ParseDuration reads a positive duration as the configuration spells it: 90s, 1h30m, 7 days.
func ParseDuration(text string) (time.Duration, error) {
	n, ok := parseQuantity(strings.TrimSpace(text), timeUnits)
	if !ok || n <= 0 {
		return 0, fmt.Errorf("%q is not a positive duration with its unit, such as 30m, 4h or 7d", text)
	}
	return time.Duration(n), nil
}
