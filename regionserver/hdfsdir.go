package regionserver

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"sync/atomic"
	"time"

	"shingle/regionserver/internal/datadir"
	"shingle/regionserver/internal/disk"
	"shingle/regionserver/internal/fence"
	"shingle/regionserver/internal/hdfs"
	"shingle/regionserver/internal/pool"
)

const (
	// A command, and a node until it has entered, give up on HDFS after briefPatience. A node then waits for any outage to end.
	briefPatience, endlessPatience = 10 * time.Second, 100 * 365 * 24 * time.Hour
	// stampGrain is that of the times that the client can give a file.
	stampGrain = time.Second
)

// IsOnHDFS reports whether a data directory is named by an hdfs:// URL.
func IsOnHDFS(path string) bool { return hdfs.IsURL(path) }

// Cache is where a node keeps copies of the sstables that are on HDFS. An empty Dir means one in the user's cache directory.
type Cache struct {
	Dir  string
	Size int64
}

// hdfsDir is what a SharedDir has besides, on HDFS.
type hdfsDir struct {
	url   string
	cache Cache
	log   *slog.Logger
	files *hdfs.FS
	pool  *pool.FS

	outage    atomic.Pointer[outage]
	collected atomic.Int64
}

func peekHDFS(url string, cache Cache) (*SharedDir, error) {
	h := &hdfsDir{url: url, cache: cache, log: slog.Default()}
	if err := h.connect(hdfs.Options{CacheDir: cache.Dir, Log: slog.New(slog.DiscardHandler), Patience: briefPatience}); err != nil {
		return nil, fmt.Errorf("data directory %s: %w", url, err)
	}
	dir, err := datadir.PeekHDFS(h.pool, h.files.Root(), url)
	if err != nil {
		return nil, errors.Join(err, h.files.Close())
	}
	return &SharedDir{dir: dir, hdfs: h}, nil
}

func (h *hdfsDir) connect(options hdfs.Options) error {
	files, err := hdfs.Open(h.url, options)
	if err == nil {
		h.files, h.pool = files, pool.New(files, files.PathJoin(files.Root(), datadir.PoolName))
	}
	return err
}

// enter makes a node's token while it can still say why that fails, and then connects for good.
func (h *hdfsDir) enter(token string, log *slog.Logger) error {
	brief := h.files
	if _, err := brief.Stat(token); !errors.Is(err, fs.ErrNotExist) {
		return errors.Join(err, fmt.Errorf("cannot make %s anew", token))
	}
	if err := disk.WriteSynced(brief, token, nil); err != nil {
		return err
	}
	h.log = log
	if err := h.connect(hdfs.Options{CacheDir: h.cache.Dir, CacheSize: h.cache.Size, Log: log, Patience: endlessPatience}); err != nil {
		return errors.Join(err, brief.Remove(token))
	}
	return brief.Close()
}

func (h *hdfsDir) tokens() fence.Storage { return &hdfsTokens{FS: h.files} }

// hdfsTokens is fence.Storage for one token, which has been made.
type hdfsTokens struct {
	*hdfs.FS
	stamped  atomic.Int64
	stamping atomic.Bool
}

func (t *hdfsTokens) Create(path string) error { return t.SetTime(path, time.Now()) }

// Touch only looks, where that is enough. So the time by which others see the node run is set apart from it.
func (t *hdfsTokens) Touch(path string, now time.Time) error {
	if t.stamped.Load() != now.Unix() && t.stamping.CompareAndSwap(false, true) {
		t.stamped.Store(now.Unix())
		go func() {
			defer t.stamping.Store(false)
			_ = t.SetTime(path, now) // No write or read depends on it.
		}()
	}
	return t.FS.Touch(path)
}

func (h *hdfsDir) lastStamp(token string) (time.Time, error) {
	info, err := h.files.Stat(token)
	if err != nil {
		return time.Time{}, err
	}
	return info.ModTime(), nil
}
