package upkeep

import (
	"context"
	"path/filepath"

	"github.com/apache/thrift/lib/go/thrift"

	"shingle/gen-go/admin"
	"shingle/internal/cell"
	"shingle/internal/model"
	"shingle/server/internal/service"
)

var backupMethods = methods{
	"backupTables": service.Takes(func(x *exchange, a *admin.AdminBackupTablesArgs) error {
		return x.copyTables(a.Directory, a.Tables, x.Master().Backup)
	}),
	"backupSnapshot": service.Takes(func(x *exchange, a *admin.AdminBackupSnapshotArgs) error {
		if err := checkDirectory(a.Directory); err != nil {
			return err
		}
		return x.returnNames(x.Master().BackupSnapshot(x.Ctx, a.Directory, a.Snapshot))
	}),
	"restoreBackup": service.Takes(func(x *exchange, a *admin.AdminRestoreBackupArgs) error {
		return x.copyTables(a.Directory, a.Tables, x.Master().RestoreBackup)
	}),
}

// copier is a backup or a restore. It returns the tables that it copied.
type copier func(ctx context.Context, directory string, tables []model.TableName) ([]model.TableName, error)

func (x *exchange) copyTables(directory string, tables []string, run copier) (err error) {
	if err := checkDirectory(directory); err != nil {
		return err
	}
	names := make([]model.TableName, len(tables))
	for i, table := range tables {
		if names[i], err = model.ParseTableName([]byte(table)); err != nil {
			return err
		}
	}
	return x.returnNames(run(x.Ctx, directory, names))
}

// checkDirectory refuses a relative path, since a client cannot know the server's working directory.
func checkDirectory(path string) error {
	if !filepath.IsAbs(path) {
		return model.Errorf(model.InvalidArgument, "the directory must be an absolute path on the server's machine, not '%s'", cell.Brief([]byte(path)))
	}
	return nil
}

func (x *exchange) returnNames(names []model.TableName, err error) error {
	x.Result(thrift.LIST).List(thrift.STRING, len(names))
	for _, name := range names {
		x.Out.String(name.String())
	}
	return err
}
