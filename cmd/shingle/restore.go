package main

import (
	"github.com/urfave/cli/v2"

	"shingle/gen-go/admin"
)

func restoreCommand() *cli.Command {
	return &cli.Command{
		Name:        "restore",
		Usage:       "Have a running server copy tables from a backup",
		ArgsUsage:   "DIR",
		Description: "DIR is on the server's machine. No table is replaced: if one exists, none is restored.",
		Flags: append([]cli.Flag{
			connectFlag(),
			&cli.StringSliceFlag{Name: "table", Usage: "restore only table `NAME`, and not all"},
		}, loginFlags("")...),
		HideHelpCommand: true,
		OnUsageError:    usageError,
		Action: func(c *cli.Context) error {
			return copyTables(c, "restored", func(client *admin.AdminClient, dir string) ([]string, error) {
				return client.RestoreBackup(c.Context, dir, c.StringSlice("table"))
			})
		},
	}
}
