package siege

import (
	"crypto/rand"
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"

	"shingle/gen-go/hbase1"
)

func TestManyScansOverLargeCellsStayWithinTheMemoryLimit(t *testing.T) {
	if !*full {
		t.Skip("only with -full")
	}
	const rows, scans = 2, 100
	p, ctx, value := choosePlan(), t.Context(), make([]byte, 8<<20)
	process, addr, _ := startServer(t, p)
	user, err := newOrdinaryClient(ctx, addr)
	must(t, err)
	_, _ = rand.Read(value) // It cannot fail.
	for i := range rows {
		must(t, user.client.MutateRow(ctx, table, fmt.Append(nil, "z", i), []*hbase1.Mutation{{Column: column, Value: value}}, nil))
	}
	var all errgroup.Group
	for range scans {
		conn, err := dial(ctx, addr)
		must(t, err)
		all.Go(func() error {
			client := clientOn(conn)
			id, err := client.ScannerOpen(ctx, table, []byte("z"), nil, nil)
			for seen := 0; seen < rows && err == nil; seen++ {
				var page []*hbase1.TRowResult_
				if page, err = client.ScannerGetList(ctx, id, 1); err == nil && len(page) != 1 {
					return fmt.Errorf("a scan ended after %d rows", seen)
				}
			}
			return err
		})
	}
	must(t, all.Wait())
	checkPeak(t, process, p.memory*2/3) // The caches are all but empty, so their shares must be left over.
}
