package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

// page is a Markdown file of the manual.
type page struct{ path, text string }

func readPage(t *testing.T, path string) page {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return page{path, string(text)}
}

func manual(t *testing.T) (pages []page) {
	for _, pattern := range []string{"../../*.md", "../../docs/*.md", "../../examples/*.md"} {
		paths, _ := filepath.Glob(pattern) // the pattern is well formed
		for _, path := range paths {
			pages = append(pages, readPage(t, path))
		}
	}
	if len(pages) < 10 {
		t.Fatalf("found only %d pages", len(pages))
	}
	return pages
}

var fenced = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

// blocks returns the code in these languages, in order.
func (p page) blocks(languages ...string) (code []string) {
	for _, block := range fenced.FindAllStringSubmatch(p.text, -1) {
		if slices.Contains(languages, block[1]) {
			code = append(code, block[2])
		}
	}
	return code
}

func (p page) prose() string { return fenced.ReplaceAllString(p.text, "") }

// anchors are the names that GitHub gives to the page's headings.
func (p page) anchors() (names []string) {
	dropped := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(p.prose(), -1) {
		names = append(names, strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return names
}

func TestLinksInTheDocsResolve(t *testing.T) {
	for _, p := range manual(t) {
		for _, link := range regexp.MustCompile(`\]\(([^):#\s]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(p.prose(), -1) {
			target := p.path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(p.path), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", p.path, err)
			} else if link[2] != "" && !slices.Contains(readPage(t, target).anchors(), link[2]) {
				t.Errorf("%s: %s has no heading %s", p.path, target, link[2])
			}
		}
	}
}

func TestCommandsAndFlagsInTheDocsExist(t *testing.T) {
	flags := []string{"help", "version"}
	for _, cmd := range everyCommand(rootCommand()) {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { flags = append(flags, flag.Name) })
	}
	count := 0
	for _, p := range manual(t) {
		count += checkExamples(t, strings.Join(p.blocks("sh", "bash", "console"), ""))
		for _, flag := range regexp.MustCompile("`(?:(?:freshet|serve) [a-z ]*)?--([a-z][a-z-]*)").FindAllStringSubmatch(p.prose(), -1) {
			if !slices.Contains(flags, flag[1]) {
				t.Errorf("%s: no command has the flag in %s", p.path, flag[0])
			}
		}
	}
	if count < 40 {
		t.Errorf("found only %d commands", count)
	}
}
