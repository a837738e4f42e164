package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"shingle/regionserver/internal/disk"
)

// Clone makes a sealed store in dir that holds every write made so far. The two share their sstables by links.
func (s *Store) Clone(ctx context.Context, dir string) error {
	if err := s.Flush(ctx); err != nil {
		return err
	}
	if err := s.db.Checkpoint(dir); err != nil {
		return err
	}
	// The logs hold only writes from after the flush, and were copied while they grew.
	return seal(s.engine.files, dir)
}

// Place is a directory on some file system.
type Place struct {
	Files vfs.FS
	Dir   string
}

// CopySealed copies a sealed store. With link, its sstables are shared if the file system allows.
func CopySealed(ctx context.Context, from, to Place, link bool) error {
	sealed, err := checkManifest(from.Files, from.Dir)
	if err != nil {
		return err
	}
	if !sealed {
		return fmt.Errorf("the store in %s is in use, or its server did not stop cleanly", from.Dir)
	}
	names, err := from.Files.List(from.Dir)
	if err != nil {
		return err
	}
	return copyFiles(ctx, from, to, names, link, func(error) bool { return false })
}

// maxListings bounds the wait for a fenced owner's last changes to a directory.
const maxListings = 20

// CopyAbandoned copies a store whose owner may still be running, but can sync nothing. Files that vanish meanwhile
// were obsolete, and a log's torn end holds nothing that was acknowledged.
func CopyAbandoned(ctx context.Context, files vfs.FS, from, to string) (sealed bool, err error) {
	var names []string
	for listings := 0; ; listings++ {
		again, err := files.List(from)
		if err != nil {
			return false, err
		}
		if slices.Sort(again); listings > 0 && slices.Equal(names, again) {
			break
		}
		if names = again; listings == maxListings {
			return false, fmt.Errorf("%s is still changing", from)
		}
	}
	sealed = slices.Contains(names, sealName)
	names = slices.DeleteFunc(names, func(name string) bool { return name == "LOCK" || strings.HasPrefix(name, ".") })
	err = copyFiles(ctx, Place{files, from}, Place{files, to}, names, true, func(err error) bool { return errors.Is(err, fs.ErrNotExist) })
	if err != nil || !sealed {
		return false, err
	}
	return checkManifest(files, to)
}

func copyFiles(ctx context.Context, from, to Place, names []string, link bool, harmless func(error) bool) error {
	if err := disk.MakeDir(to.Files, to.Dir); err != nil {
		return err
	}
	// Links on HDFS are made in memory while both directories are open, and stored by one sync.
	sourceDir, err := from.Files.OpenDir(from.Dir)
	if err != nil {
		return err
	}
	defer sourceDir.Close()
	targetDir, err := to.Files.OpenDir(to.Dir)
	if err != nil {
		return err
	}
	defer targetDir.Close()
	for _, name := range names {
		source, target := from.Files.PathJoin(from.Dir, name), to.Files.PathJoin(to.Dir, name)
		if link && strings.HasSuffix(name, ".sst") {
			err = vfs.LinkOrCopy(to.Files, source, target)
		} else {
			err = vfs.CopyAcrossFS(from.Files, source, to.Files, target)
		}
		if err != nil && !harmless(err) {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return targetDir.Sync()
}
