package transport

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/freshet-dev/freshet/graph/model"
	"github.com/freshet-dev/freshet/internal/api"
	"github.com/freshet-dev/freshet/internal/authz"
	"github.com/freshet-dev/freshet/internal/store"
)

// LineageHandler serves OpenLineage's HTTP API by way of reportLineage: for one event, or for a batch.
func (s *Server) LineageHandler(batch bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		defer drainBody(w, request)()
		ctx, err := s.access.AuthenticateRequest(request)
		if err != nil {
			s.access.Refuse(w, err)
			return
		}
		receipt, err := s.receiveLineage(ctx, w, request, batch)
		switch {
		case err != nil:
			s.refuseLineage(w, request, err)
		case batch:
			respond(w, request, http.StatusOK, batchAnswer(receipt))
		case len(receipt.Refused) > 0:
			s.refuseLineage(w, request, api.Errorf(api.BadInput, "%s", receipt.Refused[0].Reason))
		}
	})
}

func (s *Server) receiveLineage(ctx context.Context, w http.ResponseWriter, request *http.Request, batch bool) (*model.LineageReceipt, error) {
	if err := authz.RequireLineageReporter(ctx); err != nil { // before the body is read
		return nil, err
	}
	body, err := readLineageBody(w, request)
	if err != nil {
		return nil, err
	}
	events := []json.RawMessage{body}
	if batch {
		if events, err = splitBatch(body, s.backend.MaxLineageEvents); err != nil {
			return nil, err
		}
	}
	return s.backend.ReportLineage(ctx, events)
}

// splitBatch stops one past the limit, so that a list of millions of tiny values costs no memory.
func splitBatch(body []byte, limit int) (events []json.RawMessage, _ error) {
	decoder := json.NewDecoder(bytes.NewReader(body))
	if opening, _ := decoder.Token(); opening != json.Delim('[') {
		return nil, api.Errorf(api.BadInput, "a batch must be a JSON list of events")
	}
	for decoder.More() {
		var event json.RawMessage
		if err := decoder.Decode(&event); err != nil {
			return nil, api.Errorf(api.BadInput, "the batch is not JSON: %w", err)
		}
		events = append(events, event)
		if len(events) > limit {
			return events, nil
		}
	}
	if closing, _ := decoder.Token(); closing != json.Delim(']') || len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 {
		return nil, api.Errorf(api.BadInput, "the batch is not JSON: it must end where its list does")
	}
	return events, nil
}

func readLineageBody(w http.ResponseWriter, request *http.Request) ([]byte, error) {
	body, release, err := openBody(w, request)
	if err != nil {
		return nil, err
	}
	defer release()
	text := bytes.NewBuffer(make([]byte, 0, min(max(request.ContentLength, 0), 1<<20)+bytes.MinRead))
	_, err = text.ReadFrom(body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, api.Errorf(api.LimitExceeded, "the request is larger than %d MiB, counted unzipped", maxBody>>20)
	} else if err != nil {
		return nil, api.Errorf(api.BadInput, "the body cannot be read: %w", err)
	}
	return text.Bytes(), nil
}

func (s *Server) refuseLineage(w http.ResponseWriter, request *http.Request, err error) {
	err = store.Explain(err)
	status := http.StatusServiceUnavailable
	switch api.CodeOf(err) {
	case api.BadInput:
		status = http.StatusBadRequest
	case api.Forbidden:
		status = http.StatusForbidden
	case api.LimitExceeded:
		status = http.StatusRequestEntityTooLarge
	case "":
		status, err = http.StatusInternalServerError, s.backend.InternalError(request.URL.Path, err)
	}
	refuse(w, request, status, refusal(api.CodeOf(err), "%s", err))
}

// batchAnswer has the shape that OpenLineage's API gives it.
func batchAnswer(receipt *model.LineageReceipt) map[string]any {
	status, failed := "success", []map[string]any{}
	for _, refused := range receipt.Refused {
		status, failed = "partial_success", append(failed, map[string]any{"index": refused.Index, "reason": refused.Reason, "retriable": false})
	}
	return map[string]any{"status": status, "failed_events": failed, "summary": map[string]int{
		"received": receipt.Accepted + len(failed), "successful": receipt.Accepted, "failed": len(failed), "retriable": 0, "non_retriable": len(failed)}}
}
