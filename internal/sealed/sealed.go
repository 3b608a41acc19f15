// Package sealed keeps the URLs and header values in rules out of the database, logs and replies.
package sealed
