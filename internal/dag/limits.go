package dag

// The limits on a source. docs/limits.md lists them for users.
const (
	// MaxSourceBytes is the size of the largest file or request that Parse reads.
	MaxSourceBytes = 32 << 20

	maxInherited  = 256 << 20 // bytes of default_args in a source, counted once for each task that inherits them
	maxTasks      = 250_000   // tasks in a source
	maxEdges      = 2_000_000 // task-to-task edges in a source
	maxScopeSteps = 5_000_000 // tasks and edges below the setups of a source, counted once for each setup
	maxNameLength = 250       // characters in one name
	maxFullName   = 1000      // bytes in a task's name with its groups' prefixes
	maxIntervals  = 10_000    // listed intervals of one DAG
	maxPreload    = 100       // modules that one python action preloads
)
