package engine_test

import (
	"fmt"
	"log"
	"time"

	"github.com/pgcep/pgcep/engine"
	"github.com/pgcep/pgcep/engine/event"
)

func Example() {
	const rules = `
		CREATE RULE busy_user AS
		SELECT user_id, COUNT(*) AS clicks FROM click
		WINDOW TUMBLING(5 MINUTES) GROUP BY user_id HAVING clicks >= 2
		ACTION alert('activity', '${user_id} clicked ${clicks} times');`
	program, err := engine.Compile([]engine.Source{{Name: "rules.epl", Text: rules}}, engine.CompileOptions{})
	if err != nil {
		log.Fatal(err)
	}
	e := engine.New(program, engine.Options{})
	show := func(r *event.Result) error {
		_, err := fmt.Println(time.UnixMicro(r.Time).UTC().Format(time.TimeOnly), r.Actions[0].Message)
		return err
	}

	start := time.Date(2026, 1, 1, 10, 0, 0, 0, time.UTC)
	schema := event.NewSchema("user_id")
	var events []event.Event
	for i, user := range []string{"u1", "u2", "u1"} {
		events = append(events, event.Event{
			Name: "click", Position: event.Position{LSN: uint64(i + 1)}, Time: start.UnixMicro(),
			Schema: schema, Fields: []event.Value{event.Text(user)},
		})
	}
	if err := e.Submit(events, show); err != nil {
		log.Fatal(err)
	}

	// The open window survives a restart.
	if e, err = engine.Restore(program, engine.Options{}, e.Checkpoint(true)); err != nil {
		log.Fatal(err)
	}
	if err := e.Advance(event.Position{LSN: 4}, start.Add(time.Hour).UnixMicro(), show); err != nil {
		log.Fatal(err)
	}
	// Output: 10:05:00 u1 clicked 2 times
}
