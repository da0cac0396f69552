package api

// EventStates lists every state that an event can have. A webhook may ask for no other, so a new one must be added here.
var EventStates = []string{
	// Of runs, task instances and callbacks.
	string(RunWaiting), string(None), string(Scheduled), string(Queued), string(Running), string(Success), string(Failed), string(Skipped),
	string(UpstreamFailed), string(UpForRetry), string(UpForReschedule), string(Deferred), string(Restarting), string(Removed),
	// Of changes to DAGs, runs and datasets.
	Registered, Paused, Unpaused, Deactivated, Deleted, Revised, Noted, Joined, Split, Described, ColumnsChanged,
	// Of backfills and outside jobs.
	"DONE", "CANCELED", "UNKNOWN", "COMPLETE", "ABORTED", Linked, Documented,
	// Of checks.
	"PASSED", "WARNED",
	// Of settings.
	"CLOCK", "CONNECTION", "FILE", "GROUP", "LEADER", OperationSetting, "PENDING_UPDATES", "POOL", "RUNNER", "TOKEN", "USER", "VARIABLE", "WEBHOOK",
}
