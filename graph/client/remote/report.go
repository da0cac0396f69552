package remote

import (
	"context"

	"github.com/freshet-dev/freshet/graph/client"
	"github.com/freshet-dev/freshet/internal/api"
)

// smallestLogPart ends the halving of a log. Whatever refuses so little refuses it for another reason than its size.
const smallestLogPart = 4 << 10

// ReportTries stores logs and results. A lone report that is too large for a proxy on the way goes in parts.
func (s *Server) ReportTries(ctx context.Context, reports []*api.Report) ([]*api.Receipt, error) {
	answer, err := reportTries(ctx, s.client, reports)
	if client.Code(err) != client.CodeLimitExceeded || len(reports) != 1 {
		return answer.ReportTries, err
	}
	whole := *reports[0]
	if first, second, ok := divide(whole); ok {
		// Each part may be stored twice, so the runner can send the whole again if the second one fails.
		receipts, err := s.ReportTries(ctx, []*api.Report{&first})
		if err != nil || len(receipts) == 0 || receipts[0].Refused != "" {
			return receipts, err
		}
		return s.ReportTries(ctx, []*api.Report{&second})
	}
	switch {
	case whole.Result != nil: // left unreported, the try would only seem lost
		whole.Result = &api.Result{Outcome: api.Fatal, Error: "its XComs or other values cannot be sent to the server: " + err.Error()}
	case whole.Rendered != nil: // they are only for show
		whole.Rendered = nil
	default:
		return nil, err
	}
	answer, err = reportTries(ctx, s.client, []*api.Report{&whole})
	return answer.ReportTries, err
}

// divide makes two reports of one, to be stored in order. A result and the rendered fields are never divided.
func divide(whole api.Report) (first, second api.Report, ok bool) {
	first, second = whole, api.Report{InstanceID: whole.InstanceID, TryNumber: whole.TryNumber}
	switch {
	case whole.Result != nil && (whole.Rendered != nil || len(whole.Log) > 0 || len(whole.News) > 0):
		first.Result, second.Result = nil, whole.Result
	case len(whole.News) > 0 && (whole.Rendered != nil || len(whole.Log) > 0):
		first.News, second.News = nil, whole.News
	case len(whole.News) > 1:
		half := len(whole.News) / 2
		first.News, second.News = whole.News[:half], whole.News[half:]
	case whole.Rendered != nil && len(whole.Log) > 0:
		first.Log, second.Log = nil, whole.Log
	case len(whole.Log) > 1:
		first.Log, second.Log = whole.Log[:1], whole.Log[1:]
	case len(whole.Log) == 1 && len(whole.Log[0].Data) > smallestLogPart:
		offset, data := whole.Log[0].Offset, whole.Log[0].Data
		half := len(data) / 2
		first.Log, second.Log = []api.LogChunk{{Offset: offset, Data: data[:half]}}, []api.LogChunk{{Offset: offset + half, Data: data[half:]}}
	default:
		return first, second, false
	}
	return first, second, true
}
