//go:build chaos

package e2e

import "testing"

func TestClusterEqualsOneProcessAtLength(t *testing.T) { testClusterUnderFaults(t, 8) }
