package dbtaction

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/dbt"
)

// progress follows the nodes of one try.
type progress struct {
	build *Build
	mu    sync.Mutex // guards all below while dbt build runs

	manifest  *dbt.Manifest
	checksums *dbt.Checksums
	unusable  error // why there is no manifest

	planned  bool
	claimed  dbt.Set // the models that the server has been told are the task's
	expected dbt.Set // the nodes that are to run; nil if only dbt knows
	models   map[*dbt.Node]*model
	outcomes map[*dbt.Node]outcome // of the nodes that have ended
	tooOld   []*dbt.Node           // sources
	failed   []*dbt.Node           // in the order in which they did
	messages map[*dbt.Node]string  // why
	lastErr  string                // that is about no node
}

// outcome is how a node has ended.
type outcome int

const (
	unended outcome = iota
	passed
	warned
	failed
	skipped
)

var outcomes = map[string]outcome{"success": passed, "pass": passed, "no-op": passed, "warn": warned,
	"error": failed, "fail": failed, "runtime error": failed, "partial success": failed, "skipped": skipped}

var checkStates = map[outcome]api.CheckState{passed: api.CheckPassed, warned: api.CheckWarned, failed: api.CheckFailed}

// model is a model of this try.
type model struct {
	api.ModelRun
	node     *dbt.Node
	tests    []*dbt.Node // that are, or may be, to run
	told     api.ModelRun
	sentSQL  bool
	finalSQL string // from the results at dbt's end, since it writes no compiled file for a snapshot
}

func newProgress(b *Build) *progress {
	return &progress{build: b, models: map[*dbt.Node]*model{}, outcomes: map[*dbt.Node]outcome{}, messages: map[*dbt.Node]string{}}
}

// readManifest reads the one that dbt has written before it starts on any node.
func (p *progress) readManifest() (*dbt.Manifest, error) {
	if p.manifest == nil && p.unusable == nil {
		p.manifest, p.unusable = dbt.ReadManifest(filepath.Join(p.build.targetDir(), "manifest.json"))
	}
	return p.manifest, p.unusable
}

// plan tells the server the task's lineage and the models of this try. listed is what dbt says the task selects, or nil.
// If less than that is to be built, it returns the nodes that are. Without a manifest it waits for the build to write one.
func (p *progress) plan(listed dbt.Set) (left dbt.Set, narrower bool) {
	if p.manifest == nil || p.planned {
		return nil, false
	}
	p.planned = true
	selected, understood := p.manifest.Select(p.build.Select, p.build.Exclude)
	if listed != nil {
		selected = listed
	}
	p.claim(selected, !understood)
	if selected == nil {
		return nil, false
	}
	kept, held := p.kept(selected), dbt.Downstream(setOf(p.tooOld))
	p.expected = maps.Clone(selected)
	maps.DeleteFunc(p.expected, func(n *dbt.Node, _ bool) bool {
		owners := p.manifest.Owners(n)
		return kept[n] || n.IsTest() && len(owners) > 0 && !slices.ContainsFunc(owners, func(owner *dbt.Node) bool { return !kept[owner] })
	})
	left = dbt.Set{}
	for n := range p.expected {
		if held[n] && !n.IsSource() {
			p.outcomes[n] = skipped
		} else if n.IsModel() || n.IsTest() || n.Kind == "function" {
			left[n] = true
		}
	}
	for _, n := range p.manifest.Nodes {
		if m := p.modelIf(n, selected[n]); m != nil {
			if kept[n] {
				m.State = api.ModelKept
			}
			p.tell(m)
			p.judge(m)
		}
	}
	return left, len(kept) > 0 || len(p.tooOld) > 0
}

func setOf(nodes []*dbt.Node) dbt.Set {
	set := dbt.Set{}
	for _, n := range nodes {
		set[n] = true
	}
	return set
}

// claim tells the server that some models are the task's.
func (p *progress) claim(selected dbt.Set, mayHaveOthers bool) {
	b := p.build
	p.claimed = selected
	lineage, err := p.manifest.Lineage(b.Namespace, selected, mayHaveOthers || b.Varies)
	if err != nil {
		p.unusable = err
		return
	}
	b.Tell(api.News{Lineage: lineage})
	for _, batch := range p.manifest.Docs(b.Namespace, selected) {
		for i := range batch {
			doc := &batch[i]
			doc.Description = b.Mask(doc.Description)
			for i := range doc.Columns {
				doc.Columns[i].Description = b.Mask(doc.Columns[i].Description)
			}
		}
		b.Tell(api.News{Docs: batch})
	}
}

// kept returns the models that an earlier try has built as this one would, and from nothing that is to be built again.
// If that is all of them, the task has failed for another reason, such as a hook or a check, and none is kept.
func (p *progress) kept(selected dbt.Set) dbt.Set {
	kept, again := dbt.Set{}, dbt.Set{}
	for _, built := range p.build.Built {
		if n := p.manifest.Node(built.ID); selected[n] && p.checksumOf(n) == built.Checksum {
			kept[n] = true
		}
	}
	for n := range selected {
		if n.IsModel() && !kept[n] {
			again[n] = true
		}
	}
	remade := dbt.Downstream(again)
	maps.DeleteFunc(kept, func(n *dbt.Node, _ bool) bool { return remade[n] || len(again) == 0 })
	return kept
}

func (p *progress) checksumOf(n *dbt.Node) string {
	if p.checksums == nil {
		b := p.build
		p.checksums = p.manifest.Checksums(b.Project, b.Getenv, string(b.Vars), b.Namespace, b.Target, strconv.FormatBool(b.FullRefresh))
	}
	return p.checksums.Of(n)
}

// modelIf returns a node's model, and makes it if it is wanted. It returns nil for a node that has no dataset to update.
func (p *progress) modelIf(n *dbt.Node, wanted bool) *model {
	if p.models[n] != nil || !wanted || !n.IsModel() {
		return p.models[n]
	}
	m := &model{node: n, ModelRun: api.ModelRun{ID: n.ID, URI: n.URI(p.build.Namespace), Checksum: p.checksumOf(n), State: api.ModelPending}}
	for _, child := range n.Children {
		if child.IsTest() && slices.Contains(p.manifest.Owners(child), n) && (p.expected[child] || !p.expected[n]) {
			m.tests = append(m.tests, child)
		}
	}
	p.models[n] = m
	return m
}

// tell reports a model if it has changed. Its SQL goes once, as soon as dbt has compiled it.
func (p *progress) tell(m *model) {
	news := m.ModelRun
	if !m.sentSQL && m.StartedAt != nil {
		news.SQL = p.compiledSQL(m)
		m.sentSQL = news.SQL != ""
	}
	if news != m.told {
		m.told = m.ModelRun
		p.build.Tell(api.News{Model: &news})
	}
}

func (p *progress) compiledSQL(m *model) string {
	n, file := m.node, m.node.File
	if filepath.Base(n.Path) != filepath.Base(file) { // one of several that a file defines
		file = filepath.Join(file, n.Path)
	}
	text, _ := dbt.ReadFile(filepath.Join(p.build.targetDir(), "compiled", n.Package, file)) // it is not compiled yet, or never is
	// Masking comes first, since a cut could leave half of a secret.
	masked := p.build.Mask(cmp.Or(string(text), m.finalSQL))
	if mark := "\n-- (cut)"; len(masked) > api.MaxModelSQL {
		return strings.ToValidUTF8(masked[:api.MaxModelSQL-len(mark)], "") + mark
	}
	return masked
}

// followCompiledSQL looks for the SQL of the models that are running, since dbt compiles each after it says that it starts.
func (p *progress) followCompiledSQL() (stop func()) {
	over := make(chan struct{})
	var following sync.WaitGroup
	following.Go(func() {
		for tick := time.Tick(500 * time.Millisecond); ; {
			select {
			case <-over:
				return
			case <-tick:
			}
			p.mu.Lock()
			for _, m := range p.models {
				if m.State == api.ModelRunning && time.Since(*m.StartedAt) > 100*time.Millisecond {
					p.tell(m)
				}
			}
			p.mu.Unlock()
		}
	})
	return func() {
		close(over)
		following.Wait()
	}
}

// observe takes an event of dbt build.
func (p *progress) observe(e *event) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	n := p.nodeOf(e)
	if n == nil {
		p.noteError(e)
		return true
	}
	p.plan(nil)
	switch m := p.modelIf(n, true); e.Info.Name {
	case "LogStartLine":
		if m != nil && m.State == api.ModelPending {
			m.State, m.StartedAt = api.ModelRunning, new(e.Info.At)
			p.tell(m)
		}
	case "LogModelResult", "LogSeedResult", "LogSnapshotResult", "LogTestResult", "SkippingDetails", "LogSkipBecauseError":
		ended := outcomes[e.Data.Node.Status]
		if strings.Contains(e.Info.Name, "Skip") {
			ended = skipped
		} else if m != nil {
			m.EndedAt, m.Rows = new(e.Info.At), e.rows()
		}
		p.end(n, ended, testMessage(n, e.Data.Node.Status, e.Data.Failures))
	case "RunResultError":
		p.explain(n, e.Info.Message)
	}
	return true
}

func (p *progress) nodeOf(e *event) *dbt.Node {
	// dbt may speak of a node while it is still parsing.
	if e.Data.Node.ID == "" || p.manifest == nil && !strings.HasPrefix(e.Info.Name, "Log") && e.Info.Name != "SkippingDetails" {
		return nil
	}
	if manifest, _ := p.readManifest(); manifest != nil {
		return manifest.Node(e.Data.Node.ID)
	}
	return nil
}

func testMessage(n *dbt.Node, status string, failures int) string {
	switch {
	case !n.IsTest() || outcomes[status] == passed:
		return ""
	case status == "error":
		return "it could not run"
	case n.Kind == "unit_test":
		return "the model's rows differ from those expected"
	case failures == 1:
		return "1 row failed"
	}
	return fmt.Sprintf("%d rows failed", failures)
}

// end takes the end of a node. A test's check is told before the success that it allows.
func (p *progress) end(n *dbt.Node, how outcome, message string) {
	if how == unended || p.outcomes[n] != unended {
		return
	}
	p.outcomes[n] = how
	if how == failed {
		p.failed, p.messages[n] = append(p.failed, n), message
	}
	if !n.IsTest() {
		p.judge(p.models[n])
		return
	}
	owners := p.manifest.Owners(n)
	if how != skipped {
		check := api.Check{Name: n.Name, State: checkStates[how], Message: message, Source: api.SourceDbtTest, Column: n.Column}
		if len(owners) == 0 {
			p.build.Check(check)
		}
		for _, owner := range owners {
			check.URI = owner.URI(p.build.Namespace)
			p.build.Check(check)
		}
	}
	for _, owner := range owners {
		if m := p.models[owner]; m != nil && !slices.Contains(m.tests, n) {
			m.tests = append(m.tests, n)
		}
		p.judge(p.models[owner])
	}
}

// explain takes dbt's own message about a failure, which it prints only at its end.
func (p *progress) explain(n *dbt.Node, message string) {
	if p.outcomes[n] != failed || n.IsTest() && strings.HasSuffix(p.messages[n], " failed") {
		return
	}
	// The file that it points to is in the try's own folder, and goes with that.
	message, _, _ = strings.Cut(message, "\n  compiled code at ")
	p.messages[n] = p.build.Mask(strings.TrimSpace(message))
	for _, about := range append(slices.Clip(p.manifest.Owners(n)), n) {
		p.judge(p.models[about])
	}
}

// judge gives a model the state that its own end and its tests add up to.
func (p *progress) judge(m *model) {
	if m == nil || m.State == api.ModelKept {
		return
	}
	test := func(how outcome) *dbt.Node {
		if at := slices.IndexFunc(m.tests, func(n *dbt.Node) bool { return p.outcomes[n] == how }); at >= 0 {
			return m.tests[at]
		}
		return nil
	}
	switch own := p.outcomes[m.node]; {
	case own == unended || m.State == api.ModelSuccess:
	case own == failed:
		m.State, m.Error = api.ModelFailed, p.messages[m.node]
	case test(failed) != nil:
		m.State, m.Error = api.ModelFailed, p.describe(test(failed))
	case own == skipped:
		m.State, m.Error = api.ModelSkipped, p.obstacle(m.node)
	case test(unended) != nil:
		m.State = api.ModelTesting
	case test(skipped) != nil:
		m.State, m.Error = api.ModelUntested, cmp.Or(p.obstacle(test(skipped)), "test "+test(skipped).Name+" was skipped")
	default:
		m.State = api.ModelSuccess
	}
	p.tell(m)
}

// obstacle names the nearest failure before a node that was skipped.
func (p *progress) obstacle(n *dbt.Node) string {
	seen := dbt.Set{}
	for queue := slices.Clone(n.Parents); len(queue) > 0; queue = queue[1:] {
		before := queue[0]
		if seen[before] {
			continue
		}
		seen[before] = true
		for _, cause := range append([]*dbt.Node{before}, before.Children...) {
			if p.outcomes[cause] == failed && (cause == before || cause.IsTest()) {
				return p.label(cause) + " failed"
			}
		}
		if p.outcomes[before] != passed {
			queue = append(queue, before.Parents...)
		}
	}
	return ""
}

func (p *progress) label(n *dbt.Node) string {
	if n.IsSource() {
		return "the freshness of source " + n.SourceName + "." + n.Name
	}
	return strings.ReplaceAll(n.Kind, "_", " ") + " " + n.Name
}

func (p *progress) describe(n *dbt.Node) string {
	return strings.TrimSuffix(p.label(n)+" failed: "+p.messages[n], ": ")
}
