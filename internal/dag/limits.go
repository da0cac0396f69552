package dag

// The limits on a source. docs/limits.md lists them for users.
const (
	// MaxSourceBytes is the size of the largest file or request that Parse reads.
	MaxSourceBytes = 32 << 20

	maxValues     = 4_000_000 // keys and values in a source, with aliases written out
	maxAliasBytes = 64 << 20  // text that aliases may add to a source
	maxDepth      = 100       // lists and mappings inside one another
	maxInherited  = 256 << 20 // bytes of default_args in a source, counted once for each task that inherits them
	maxTasks      = 250_000   // tasks in a source
	maxEdges      = 2_000_000 // task-to-task edges in a source
	maxScopeSteps = 5_000_000 // tasks and edges below the setups of a source, counted once for each setup
	maxNameLength = 250       // characters in one name
	maxFullName   = 1000      // bytes in a task's name with its groups' prefixes
	maxURIBytes   = 1500
	maxProblems   = 1000
)
