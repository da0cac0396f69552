package search

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func ask(x index, text string, first int) (found []string) {
	hits, _ := x.find(Query{Text: text, First: first, Visible: func(name string) bool { return name != "hidden" },
		Trim: func(hits []Hit) ([]Hit, error) {
			return slices.DeleteFunc(hits, func(hit Hit) bool { return hit.Dataset == "hidden" }), nil
		}})
	for _, hit := range hits {
		found = append(found, hit.Name)
	}
	return found
}

func TestBetterMatchesComeFirst(t *testing.T) {
	t.Parallel()
	x := newIndex()
	for _, name := range []string{"old_orders", "orders_export", "orders_2"} {
		x[Dag].put(name, document{dag: name}, entry{name: name})
	}
	x[Dag].put("sales", document{dag: "sales"}, entry{name: "sales", about: []string{"Sums the Orders."}})
	x[Dag].put("hidden", document{dag: "hidden"}, entry{name: "orders"})
	x[Task].put("orders_2", document{}, entry{name: "orders_2/t", shortNames: lastParts("t")})
	x[Dataset].put("a", document{}, entry{name: "pg://db/shop.orders", shortNames: lastParts("pg://db/shop.orders")})
	x[Column].put("a", document{dataset: "a"}, entry{name: "id"}, entry{name: "ORDERS", about: []string{"orders"}})
	if got, want := fmt.Sprint(ask(x, " Orders ", 20)), "[ORDERS pg://db/shop.orders orders_2 orders_export old_orders orders_2/t sales]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestHiddenHitsDoNotUseUpThePage(t *testing.T) {
	t.Parallel()
	x := newIndex()
	x[Column].put("hidden", document{dataset: "hidden"}, slices.Repeat([]entry{{name: "id"}}, 3*sortedAtOnce)...)
	x[Column].put("open", document{dataset: "open"}, entry{name: "user_id"})
	if got := fmt.Sprint(ask(x, "id", 1)); got != "[user_id]" {
		t.Errorf("got %s", got)
	}
}

func TestTheIndexFindsWhatReadingEverythingWould(t *testing.T) {
	t.Parallel()
	random, letters := rand.New(rand.NewPCG(1, 2)), []rune("abAB_ŁłΣς\x01")
	word := func(most int) string {
		text := make([]rune, 1+random.IntN(most))
		for i := range text {
			text[i] = letters[random.IntN(len(letters))]
		}
		return string(text)
	}
	x, stored := newIndex(), map[string][]entry{}
	for step := range 600 {
		key, entries := fmt.Sprint(random.IntN(200)), make([]entry, random.IntN(4))
		for i := range entries {
			entries[i] = entry{name: fmt.Sprint(word(6), step, "#", i), otherNames: []string{word(4)}, shortNames: []string{word(4)}, about: []string{word(8), ""}}
		}
		stored[key] = entries
		x[Column].put(key, document{dataset: key}, entries...)

		text := word(5)
		holds := func(part string) bool { return strings.Contains(fold(part), strings.TrimSpace(fold(text))) }
		var want []string
		for _, entries := range stored {
			for _, e := range entries {
				if holds(e.name) || slices.ContainsFunc(slices.Concat(e.otherNames, e.shortNames, e.about), holds) {
					want = append(want, e.name)
				}
			}
		}
		got := ask(x, text, 1000)
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Fatalf("step %d: %q finds %d entries, want %d", step, text, len(got), len(want))
		}
		if len(entries) > 0 && ask(x, entries[0].name, 1)[0] != entries[0].name && !strings.HasPrefix(entries[0].name, "\x01") {
			t.Fatalf("step %d: %q is not its own first hit", step, entries[0].name)
		}
	}
}
