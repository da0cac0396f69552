package client_test

import (
	"context"
	"fmt"
	"log"

	"github.com/freshet-dev/freshet/graph/client"
)

// Register a DAG, trigger it, and follow its run.
func Example() {
	ctx, c := context.Background(), client.New(serverURL, token)

	source := `{name: hello, tasks: [{name: greet, bash: echo hello, outlets: "s3://lake/greetings"}]}`
	if _, err := client.ApplyDags(ctx, c, []client.DagSourceInput{{Source: source}}, false); err != nil {
		log.Fatal(err)
	}
	before, err := client.EventCursor(ctx, c)
	if err != nil {
		log.Fatal(err)
	}
	triggered, err := client.TriggerDag(ctx, c, "hello", nil, nil)
	if err != nil {
		log.Fatal(err)
	}
	for event, err := range c.Events(ctx, client.EventFilter{Kinds: []client.EventKind{client.EventKindRunState}, After: before.EventCursor}) {
		if err != nil {
			log.Fatal(err)
		}
		if *event.RunId == triggered.TriggerDag.Id {
			fmt.Println(*event.State)
			if *event.State == "SUCCESS" || *event.State == "FAILED" {
				break
			}
		}
	}
	// Output:
	// QUEUED
	// RUNNING
	// SUCCESS
}

func ExampleGetLineage() {
	ctx, c := context.Background(), client.New(serverURL, token)

	source := `{name: clean, tasks: [{name: a, inlets: "s3://lake/raw", outlets: "s3://lake/clean"}]}`
	if _, err := client.ApplyDags(ctx, c, []client.DagSourceInput{{Source: source}}, false); err != nil {
		log.Fatal(err)
	}
	answer, err := client.GetLineage(ctx, c, client.LineageRef{Dataset: new("s3://lake/raw")}, client.DirectionDownstream, nil, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, edge := range answer.Lineage.Edges {
		fmt.Println(edge.From, "->", edge.To)
	}
	// Output:
	// s3://lake/raw -> clean/a
	// clean/a -> s3://lake/clean
}

func ExampleClient_Do() {
	var result struct{ Dag *struct{ Owner string } }
	err := client.New(serverURL, token).Do(context.Background(), `query($name: String!) { dag(name: $name) { owner } }`, map[string]any{"name": "none"}, &result)
	fmt.Println(result.Dag, err)
	// Output: <nil> <nil>
}

func ExampleCode() {
	_, err := client.TriggerDag(context.Background(), client.New(serverURL, token), "none", nil, nil)
	fmt.Println(client.Code(err))
	// Output: NOT_FOUND
}
