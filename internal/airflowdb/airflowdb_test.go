package airflowdb

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/freshet-dev/freshet/internal/connection"
)

// Python's pickle made these of one value, in protocols 2 and 5.
var pickles = []string{
	"80027d71002858010000007a71015d7102284b014afeffffff4a701101008a090000000000000000408a060000000000ff655802000000c5bc71035d710428473ff0000000000000473e90c6f7a0b5ed8d884e65580400000073616d6571055d7106285d71075801000000787108616807654b077d7109580100000074710a580100000061710b580100000062710c86710d752e",
	"8005956f000000000000007d94288c017a945d94284b014afeffffff4a701101008a090000000000000000408a060000000000ff658c02c5bc945d9428473ff0000000000000473e90c6f7a0b5ed8d884e658c0473616d65945d94285d948c017894616807654b077d948c0174948c0161948c0162948694752e",
}

const unpickled = `{"z":[1,-2,70000,1180591620717411303424,-1099511627776],"ż":[1.0,2.5e-07,true,null],"same":[["x"],["x"]],"7":{},"t":["a","b"]}`

func TestPickledConfs(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, text := range pickles {
		data, _ := hex.DecodeString(text)
		if conf, err := readConf(data); err != nil || string(conf) != unpickled {
			t.Errorf("got %s and %v", conf, err)
		}
		for range 5000 {
			broken := append([]byte{}, data...)
			broken[1+random.IntN(len(broken)-1)] = byte(random.IntN(256))
			if conf, err := readConf(broken); err == nil && conf != nil && !json.Valid(conf) {
				t.Fatalf("%x gives %s", broken, conf)
			}
		}
	}
	for what, data := range map[string]string{"a call": "\x80\x02cos\nsystem\n)R.", "a dict that holds itself": "\x80\x04}\x94\x8c\x01ah\x00s.", "a list": "\x80\x04]K\x01a.", "a cut": "\x80\x04}"} {
		if conf, err := readConf([]byte(data)); err == nil {
			t.Errorf("%s gives %s", what, conf)
		}
	}
}

func TestFernet(t *testing.T) {
	const key, other = "dGhlLWtleS1vZi1hLXRlc3RzLW93bi1haXJmbG93ISE=", "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="
	const token = "gAAAAABrOvx5eJ2shkp00xQr2AhVW-D2NlawpIPxN9bpJ0oGFeLNlPWKW59ZQnKxmxTBBJATu0T0G0jMGhEXzy3rI0dsVd24CT6tdVp52PcOgsGwi4-9N2Q=" // from Python's cryptography
	for text, want := range map[string]string{key: "sixteen bytes: ż", other + "," + key + "\r\n": "sixteen bytes: ż", other: "another key", "": "is not set"} {
		keys, err := ParseKeys(text)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(keys.decrypt(token)); !strings.Contains(got, want) {
			t.Errorf("with %q: got %s, want %s", text, got, want)
		}
	}
	if _, err := ParseKeys("hunter2"); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a bad key gives %v", err)
	}
}

func TestBadAddressesRepeatNoPassword(t *testing.T) {
	for address, want := range map[string]string{"oracle://u:hunter2@h/d": "must start with", "postgresql://u:a@hunter2@h/d": "%40", "mysql://u:hunter2@h:port/d": "well formed",
		"sqlite:///missing.db": "no such file", "u:hunter2@h/d": "no such file", "airflowdb_test.go": "not a database"} {
		if _, err := Open(t.Context(), address); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", address, err, want)
		}
	}
}

func TestExportedVariables(t *testing.T) {
	got, err := ReadVariables([]byte(`{"a": "text", "b": 12345678901234567890, "c": {"z": [1, null], "a": "<"}, "d": {"value": "v", "description": "What"}, "e": {"value": 1}, "f": null}`))
	const want = `[{variable a text 0 } {variable b 12345678901234567890 0 } {variable c {"z":[1,null],"a":"<"} 0 } {variable d v 0 What} {variable e {"value":1} 0 } {variable f null 0 }] <nil>`
	if text := fmt.Sprint(got, err); text != want {
		t.Errorf("got %s", text)
	}
}

func TestExportedConnections(t *testing.T) {
	const object = `{"conn_type": "postgres", "description": null, "login": "u", "password": "a=b: c", "host": "h", "port": 5432, "schema": null, "extra": "{\"k\": 1}"}`
	for _, text := range []string{`{"db": ` + object + "}", "# all\r\ndb=" + object + "\r\n", "db=postgres://u:a%3Db%3A%20c@h:5432/?__extra__=%7B%22k%22%3A+1%7D\n",
		"db:\n  conn_type: postgres\n  extra: '{\"k\": 1}'\n  host: h\n  login: u\n  password: 'a=b: c'\n  port: 5432\n  schema: null\n",
		"export AIRFLOW_CONN_DB='" + object + "'\n", `db = "` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(object) + `"`,
		"---\ndb: {<<: &shared {conn_type: postgres, port: 5432}, password: 'a=b: c', extra: {k: 1}}\n---\n"} {
		all, err := ReadConnections([]byte(text))
		if err != nil || len(all) != 1 {
			t.Fatalf("%s: got %v and %v", text, all, err)
		}
		c, _ := connection.Parse(all[0].Name, all[0].Value)
		if got := fmt.Sprintf("%s %s %s %d %s", c.Name, c.Type, c.Password, c.Port, c.Extra); got != `db postgres a=b: c 5432 {"k":1}` {
			t.Errorf("%s gives %s", text, got)
		}
	}
	for _, text := range []string{"db=postgres://u:hunter2@h\nhunter2", "db: [hunter2", `{"db": {"port": "hunter2"}}`,
		`{"a": "ftp://h"}{"b": "ftp://u:hunter2@h"}`, "a: ftp://h\n---\nb: ftp://u:hunter2@h", "a=ftp://h\na=ftp://u:hunter2@h", "a: ftp://h\na: ftp://u:hunter2@h"} {
		if _, err := ReadConnections([]byte(text)); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

func TestYAMLConnectionsKeepWhatWasTyped(t *testing.T) {
	for _, typed := range []string{"0123", "1.10", "1e3", "0x1F", "1_000", "True", "2024-01-01", "123456789012345678901234567890"} {
		all, err := ReadConnections([]byte("db:\n  login: &typed " + typed + "\n  password: *typed\n"))
		if err != nil {
			t.Fatal(typed, err)
		}
		if c, _ := connection.Parse("db", all[0].Value); c.Login != typed || c.Password != typed {
			t.Errorf("%s gives the login %s and the password %s", typed, c.Login, c.Password)
		}
	}
}

func TestConnectionsAreNotTakenForVariables(t *testing.T) {
	if got, err := ReadVariables([]byte(`{"db": {"conn_type": "ftp", "password": "hunter2", "extra": null}}`)); err == nil {
		t.Errorf("got %v", got)
	}
}

func TestExportedPools(t *testing.T) {
	for text, want := range map[string]string{`{"b": {"slots": -1}, "a": {"slots": 0, "description": "Shut", "include_deferred": false}}`: "[{pool a  0 Shut} {pool b  2147483647 }]",
		`{"a": {}}`: `pool "a" has no slots`, `{"a": {"slots"`: "as airflow pools export writes"} {
		if got := fmt.Sprint(ReadPools([]byte(text))); !strings.Contains(got, want) {
			t.Errorf("%s gives %s", text, got)
		}
	}
}
