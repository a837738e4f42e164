package router_test

import (
	"context"
	"fmt"
	"testing"

	"shingle/internal/model"
	"shingle/internal/router"
)

func TestAbandonedScannersDoNotCostAnotherClientItsOwn(t *testing.T) {
	closed, closeIt := context.WithCancel(t.Context())
	closeIt()
	large := model.Selection{{Name: []byte("f"), Qualifiers: [][]byte{make([]byte, 4<<20)}}}
	for label, test := range map[string]struct {
		connected          context.Context
		host               string
		count, connections int
		selection          model.Selection
	}{
		"one connection":      {t.Context(), "192.0.2.1", router.MaxScanners + 10, 1, nil},
		"closed connections":  {closed, "192.0.2.1", router.MaxScanners + 10, router.MaxScanners, nil},
		"another address":     {t.Context(), "192.0.2.2", router.MaxScanners + 10, router.MaxScanners, nil},
		"a few that are huge": {t.Context(), "192.0.2.1", 40, 1, large},
	} {
		r := newRouter(t)
		open := func(connected context.Context, client string, selection model.Selection) int32 {
			scan := model.Scan{Read: model.NewRead()}
			scan.Selection = selection
			scanner, err := r.NewScanner(name, scan)
			must(t, err)
			return r.AddScanner(connected, client, scanner)
		}
		kept := []int32{open(t.Context(), "192.0.2.1:1", nil), open(t.Context(), "192.0.2.1:1", nil)}
		for i := range test.count {
			open(test.connected, fmt.Sprint(test.host, ":", 2+i%test.connections), test.selection)
		}
		for _, id := range kept {
			if _, err := r.Scanner(id); err != nil {
				t.Errorf("%s: %v", label, err)
			}
		}
		if open, evicted := r.CountScanners(); open > router.MaxScanners || evicted == 0 {
			t.Errorf("%s: %d are open and %d evicted", label, open, evicted)
		}
	}
}
