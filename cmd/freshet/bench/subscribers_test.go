package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// subscribeCommand, as its first argument, makes the test binary the clients of BenchmarkSubscribers.
const subscribeCommand = "subscribe"

const subscription = `{"query": "subscription { events(dags: [\"chain\"]) { cursor kind at dagName runName taskName state } }"}`

// subscribeAll says when all are subscribed, and then the 99th percentile of the delay of the oldest event in each read.
// To spare the machine that they share with the server, the clients parse no more than that, and count the events.
func subscribeAll(transport, base, token string) {
	delays := make([][]time.Duration, subscribers)
	var clients sync.WaitGroup
	for i := range delays {
		conn, err := subscribe(transport, base, token)
		if err != nil {
			log.Fatal(err)
		}
		clients.Go(func() {
			buffer := make([]byte, 32<<10)
			for seen := 0; seen < watchedRounds*eventsPerRound; {
				count, err := conn.Read(buffer)
				if err != nil {
					log.Fatalf("after %d events: %v", seen, err)
				}
				_, rest, _ := bytes.Cut(buffer[:count], []byte(`"at":"`))
				if at, err := time.Parse(time.RFC3339Nano, string(rest[:bytes.IndexByte(rest, 'Z')+1])); err == nil {
					delays[i] = append(delays[i], time.Since(at))
				}
				seen += bytes.Count(buffer[:count], []byte{'Z'}) // that ends its time
			}
		})
	}
	fmt.Println("ready")
	clients.Wait()
	all := slices.Concat(delays...)
	slices.Sort(all)
	fmt.Println(int64(all[len(all)*99/100]))
}

// subscribe returns a bare connection, once its subscription is live.
func subscribe(transport, base, token string) (net.Conn, error) {
	conn, err := net.Dial("tcp", strings.TrimPrefix(base, "http://"))
	if err != nil {
		return nil, err
	}
	_ = conn.SetDeadline(time.Now().Add(5 * time.Minute))
	header := http.Header{"Accept": {"text/event-stream"}, "Content-Type": {"application/json"}}
	request, _ := http.NewRequest(http.MethodPost, base+"/graphql", strings.NewReader(subscription))
	sends, live := []string{}, ":\n\n"
	if transport == "websocket" {
		header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"websocket"}, "Sec-Websocket-Version": {"13"},
			"Sec-Websocket-Key": {"MDEyMzQ1Njc4OWFiY2RlZg=="}, "Sec-Websocket-Protocol": {"graphql-transport-ws"}}
		request, _ = http.NewRequest(http.MethodGet, base+"/graphql", nil)
		sends, live = []string{`{"type": "connection_init"}`, `{"type": "subscribe", "id": "1", "payload": ` + subscription + `}`, `{"type": "ping"}`}, "pong"
	}
	header.Set("Authorization", "Bearer "+token)
	request.Header = header
	if request.Write(conn) != nil {
		return nil, fmt.Errorf("cannot send to %s", base)
	}
	for _, message := range sends {
		frame := []byte{0x81, 0x80 | byte(len(message))} // text, under a mask of zeros
		if len(message) > 125 {
			frame = []byte{0x81, 0x80 | 126, 0, byte(len(message))}
		}
		if _, err := conn.Write(slices.Concat(frame, make([]byte, 4), []byte(message))); err != nil {
			return nil, err
		}
	}
	var answer []byte
	for from := bufio.NewReader(conn); !bytes.Contains(answer, []byte(live)); {
		next, err := from.ReadByte()
		if err != nil {
			return nil, fmt.Errorf("%w after %q", err, answer)
		}
		answer = append(answer, next)
	}
	return conn, nil
}
