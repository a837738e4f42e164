package noderpc

import (
	"context"
	"runtime"
	"sync"

	"shingle/internal/model"
	"shingle/internal/packed"
)

// maxBundle is small because the owner reads a bundle's rows one after another.
const maxBundle = 16

// bundles lets the simple gets that clients ask of one shard at the same moment share a call, whose system calls
// cost more than the reads. No get waits for company: it is joined only by those that are ready to run.
type bundles struct {
	mu       sync.Mutex
	open     map[model.ShardID]*bundle
	inFlight int
}

type bundle struct {
	gets []model.Get
	done chan struct{} // Closed when the rest is set.
	rows []model.Row   // Of the first gets.
	err  error
}

// getBundled reports false if the get needs a call of its own: the reply was full, or has an error that may be another's.
func (s Shards) getBundled(ctx context.Context, shard model.ShardID, get model.Get, emit model.Emit) (answered bool, err error) {
	b, place, busy := s.Peer.bundles.join(shard, get)
	if place == 0 {
		if busy {
			runtime.Gosched()
		}
		s.send(ctx, shard, b)
	} else {
		<-b.done
	}
	if place < len(b.rows) {
		emit(b.rows[place])
		return true, nil
	}
	return b.err != nil && (len(b.gets) == 1 || model.IsKind(b.err, model.NotServing)), b.err
}

func (all *bundles) join(shard model.ShardID, get model.Get) (b *bundle, place int, busy bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if b = all.open[shard]; b == nil || len(b.gets) == maxBundle {
		if all.open == nil {
			all.open = map[model.ShardID]*bundle{}
		}
		b = &bundle{gets: make([]model.Get, 0, maxBundle), done: make(chan struct{})}
		all.open[shard] = b
		all.inFlight++
	}
	b.gets = append(b.gets, get)
	return b, len(b.gets) - 1, all.inFlight > 1
}

func (s Shards) send(ctx context.Context, shard model.ShardID, b *bundle) {
	all := &s.Peer.bundles
	all.mu.Lock()
	if all.open[shard] == b {
		delete(all.open, shard)
	}
	all.mu.Unlock()
	defer func() {
		close(b.done)
		all.mu.Lock()
		defer all.mu.Unlock()
		all.inFlight--
	}()
	var rows []byte
	if rows, b.err = s.getRows(ctx, shard, b.gets); b.err == nil {
		b.rows, b.err = unpackAll(rows)
	}
}

func unpackAll(rows []byte) (all []model.Row, err error) {
	for reader := packed.NewReader(rows); reader.More(); {
		_, row := reader.Row(nil)
		if reader.Err() != nil {
			return nil, reader.Err()
		}
		all = append(all, row)
	}
	return all, nil
}
