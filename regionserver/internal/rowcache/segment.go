package rowcache

import "sync"

const (
	chunkSize    = 64 << 10
	maxEntrySize = chunkSize / 4
	// An entry takes at least minEntrySize, so that chunkCost covers the index too.
	minEntrySize = 128
	chunkCost    = chunkSize + chunkSize/4
)

// segment is a ring of entries, which overwrites its oldest. It holds next to no pointers, so collections skip it.
type segment struct {
	sync.Mutex
	index     map[uint64]place
	chunks    [][]byte
	current   int
	maxChunks int
	reserve   func(bytes int)
}

type place struct{ chunk, offset uint32 }

func (s *segment) init(size int, reserve func(int)) {
	s.maxChunks, s.reserve, s.index = max(1, size/chunkCost), reserve, map[uint64]place{}
}

func (s *segment) find(key *Key) entry {
	at, found := s.index[key.hash()]
	if !found {
		return nil
	}
	if e := entryAt(s.chunks[at.chunk][at.offset:]); e.hasKey(key) {
		return e
	}
	return nil
}

// allot returns an empty slice with room for the key's new entry.
func (s *segment) allot(key *Key, size int) []byte {
	size = max(size, minEntrySize)
	if len(s.chunks) == 0 || len(s.chunks[s.current])+size > chunkSize {
		s.advance()
	}
	chunk := s.chunks[s.current]
	s.index[key.hash()] = place{uint32(s.current), uint32(len(chunk))}
	s.chunks[s.current] = chunk[:len(chunk)+size]
	return chunk[len(chunk) : len(chunk) : len(chunk)+size]
}

func (s *segment) advance() {
	if len(s.chunks) < s.maxChunks {
		s.reserve(chunkCost)
		s.current, s.chunks = len(s.chunks), append(s.chunks, make([]byte, 0, chunkSize))
		return
	}
	s.current = (s.current + 1) % len(s.chunks)
	chunk := s.chunks[s.current]
	for offset := 0; offset < len(chunk); {
		e := entryAt(chunk[offset:])
		if s.index[e.hash()] == (place{uint32(s.current), uint32(offset)}) {
			delete(s.index, e.hash())
		}
		offset += max(len(e), minEntrySize)
	}
	s.chunks[s.current] = chunk[:0]
}
