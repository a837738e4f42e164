package main

import (
	"errors"

	"github.com/urfave/cli/v2"

	"shingle/gen-go/admin"
)

func backupCommand() *cli.Command {
	return &cli.Command{
		Name:        "backup",
		Usage:       "Have a running server copy its tables to a directory",
		ArgsUsage:   "DIR",
		Description: "DIR is on the server's machine, and must be missing or empty.",
		Flags: append([]cli.Flag{
			connectFlag(),
			&cli.StringSliceFlag{Name: "table", Usage: "copy only table `NAME`, and not all"},
			&cli.StringFlag{Name: "snapshot", Usage: "copy the table in snapshot `NAME`, as it was then"},
		}, loginFlags("")...),
		HideHelpCommand: true,
		OnUsageError:    usageError,
		Action: func(c *cli.Context) error {
			if c.IsSet("snapshot") && c.IsSet("table") {
				return errors.New("a snapshot holds one table, so --snapshot cannot be used with --table")
			}
			return copyTables(c, "backed up", func(client *admin.AdminClient, dir string) ([]string, error) {
				if c.IsSet("snapshot") {
					return client.BackupSnapshot(c.Context, dir, c.String("snapshot"))
				}
				return client.BackupTables(c.Context, dir, c.StringSlice("table"))
			})
		},
	}
}
