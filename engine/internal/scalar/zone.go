package scalar

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // rules name zones on machines that have no zone files

	"github.com/pgcep/pgcep/engine/event"
	"github.com/pgcep/pgcep/engine/internal/timetext"
)

var zone = checkedText("zone", func(name string) error {
	_, err := LoadZone(name)
	return err
})

// LoadZone returns the time zone of an IANA name such as Europe/Berlin.
func LoadZone(name string) (*time.Location, error) {
	// These would make a rule depend on its machine.
	if name != "" && !strings.EqualFold(name, "Local") && !strings.EqualFold(name, "localtime") {
		for _, spelling := range []string{name, initcap(name), strings.ToUpper(name)} {
			if location, err := time.LoadLocation(spelling); err == nil {
				return location, nil
			}
		}
	}
	return nil, fmt.Errorf("unknown time zone %.40q: use a name like 'Europe/Berlin' or 'UTC'", name)
}

// location returns argument i as a time zone, and remembers the latest.
func (c *Call) location(i int) (location *time.Location, err error) {
	if name := c.Args[i].Text(); c.zone == nil || name != c.zoneKey {
		c.zoneKey = strings.Clone(name)
		c.zone, err = LoadZone(c.zoneKey)
	}
	return c.zone, err
}

func offsetAt(micros int64, location *time.Location) int64 {
	_, seconds := time.UnixMicro(micros).In(location).Zone()
	return int64(seconds) * timetext.Second
}

// InstantOf returns when a zone's clocks show wall. As in Postgres, a time that
// is skipped or repeated is the later of its two readings.
func InstantOf(wall int64, location *time.Location) int64 {
	after := wall - offsetAt(wall+timetext.Day, location)
	if after+offsetAt(after, location) == wall {
		return after
	}
	return wall - offsetAt(wall-timetext.Day, location)
}

func toWallClock(c *Call) (event.Value, error) {
	location, err := c.location(0)
	if err != nil {
		return event.Null(), err
	}
	return later(c.Args[1], event.Duration(offsetAt(c.Args[1].Micros(), location)))
}

func fromWallClock(c *Call) (event.Value, error) {
	location, err := c.location(0)
	if err != nil || infinite(c.Args[1]) {
		return c.Args[1], err
	}
	return event.Timestamp(InstantOf(c.Args[1].Micros(), location)), nil
}
