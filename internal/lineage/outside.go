package lineage

import "slices"

type jobLink struct {
	job  nodeID
	uri  string
	kind linkKind
}

// PutJob records that a job outside Freshet reads and writes these datasets. Calls add up.
func (g *Graph) PutJob(name string, inputs, outputs []string) {
	job := g.intern(jobRole, name)
	g.nodes[job].declared = true
	for _, uri := range inputs {
		if _, known := g.jobLinks[jobLink{job, uri, readsLink}]; !known {
			g.jobLinks[jobLink{job, uri, readsLink}] = g.connect(g.intern(datasetRole, uri), job, readsLink, uri)
		}
	}
	for _, uri := range outputs {
		if _, known := g.jobLinks[jobLink{job, uri, writesLink}]; !known {
			g.jobLinks[jobLink{job, uri, writesLink}] = g.connect(job, g.intern(datasetRole, uri), writesLink, uri)
		}
	}
}

// SetJobLink records whether a job outside Freshet writes a dataset, or whether it reads it.
func (g *Graph) SetJobLink(name, uri string, output, linked bool) {
	inputs, outputs, kind := []string{uri}, []string(nil), readsLink
	if output {
		inputs, outputs, kind = nil, inputs, writesLink
	}
	g.PutJob(name, inputs, outputs)
	if !linked {
		key := jobLink{g.ids[jobRole][name], uri, kind}
		from, to := g.disconnect(g.jobLinks[key])
		delete(g.jobLinks, key)
		g.release(from)
		g.release(to)
	}
}

// PutAlias makes two URIs one dataset, which goes by uri. Whatever the order of calls, a dataset with
// many URIs goes by the smallest that was never given as an alias, or failing that the smallest.
func (g *Graph) PutAlias(alias, uri string) {
	if alias == uri {
		return
	}
	keep, drop := g.aliased(uri), g.aliased(alias)
	candidates := []string{g.nodes[keep].name, g.nodes[drop].name}
	demoted := !g.isAlias[alias] && alias == g.nodes[drop].name
	g.isAlias[alias] = true
	if keep != drop {
		keep = g.merge(keep, drop)
	}
	if demoted {
		candidates = g.aliases[keep]
	}
	name := candidates[0]
	for _, other := range candidates {
		if g.isAlias[name] == g.isAlias[other] && other < name || g.isAlias[name] && !g.isAlias[other] {
			name = other
		}
	}
	g.nodes[keep].name = name
}

// URIs returns, sorted, every URI of the dataset that has this one.
func (g *Graph) URIs(uri string) []string {
	if id, ok := g.ids[datasetRole][uri]; ok && g.aliases[id] != nil {
		return slices.Sorted(slices.Values(g.aliases[id]))
	}
	return []string{uri}
}

// MainURI returns the URI that the dataset with this one goes by.
func (g *Graph) MainURI(uri string) string {
	if id, ok := g.ids[datasetRole][uri]; ok {
		return g.nodes[id].name
	}
	return uri
}

func (g *Graph) aliased(uri string) nodeID {
	id := g.intern(datasetRole, uri)
	if !g.nodes[id].declared {
		g.nodes[id].declared, g.aliases[id] = true, []string{uri}
	}
	return id
}

// merge moves the lighter dataset's links and URIs to the other, and returns that one.
func (g *Graph) merge(keep, drop nodeID) nodeID {
	weight := func(id nodeID) int {
		return len(g.aliases[id]) + len(g.nodes[id].arcs[down]) + len(g.nodes[id].arcs[up])
	}
	if weight(drop) > weight(keep) {
		keep, drop = drop, keep
	}
	for s := range sides {
		for _, a := range g.nodes[drop].arcs[s] {
			g.attach(keep, s, a)
			g.nodes[a.to].arcs[s.opposite()][g.links[a.link].index[s.opposite()]].to = keep
		}
	}
	for _, uri := range g.aliases[drop] {
		g.ids[datasetRole][uri] = keep
	}
	g.aliases[keep] = append(g.aliases[keep], g.aliases[drop]...)
	delete(g.aliases, drop)
	g.free(drop)
	return keep
}

// addNew adds key to set, and reports whether it was missing.
func addNew[K comparable](set map[K]struct{}, key K) bool {
	size := len(set)
	set[key] = struct{}{}
	return len(set) > size
}
