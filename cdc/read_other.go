//go:build !linux

package cdc

import "net"

func readQuietly(conn net.Conn, p []byte) (int, error) { return conn.Read(p) }
