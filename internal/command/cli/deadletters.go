package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/unmoor/unmoor/internal/app/natsbus"
	"github.com/unmoor/unmoor/internal/base/text"
)

func init() { register(deadLetters) }

func deadLetters(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dead-letters",
		Short: "List and replay the NATS messages that no subscriber could process",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(listDeadLetters(a), replayDeadLetters(a))
	return cmd
}

func listDeadLetters(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the dead letters, oldest first", Args: cobra.NoArgs}
	clusterName, format := clusterNameFlag(cmd), outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return a.withDeadLetters(cmd, *clusterName, func(_ *natsbus.Bus, letters []natsbus.DeadLetter) error {
			return format.print(a.out, letters, func() string { return describeDeadLetters(letters) })
		})
	}
	return cmd
}

func describeDeadLetters(letters []natsbus.DeadLetter) string {
	if len(letters) == 0 {
		return "No dead letters.\n"
	}
	var out strings.Builder
	for _, letter := range letters {
		fmt.Fprintf(&out, "%-5d %s  %s\n      %s\n",
			letter.Sequence, letter.Parked.UTC().Format(time.RFC3339), text.Plain(letter.Subject), text.Plain(letter.Reason))
	}
	return out.String()
}

func replayDeadLetters(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "replay NUMBER... | --all", Short: "Publish dead letters again, and remove them"}
	clusterName := clusterNameFlag(cmd)
	all := cmd.Flags().Bool("all", false, "replay every dead letter that was kept whole")
	cmd.RunE = func(cmd *cobra.Command, numbers []string) error {
		if *all == (len(numbers) > 0) {
			return errors.New("give either numbers from `unmoor dead-letters list`, or --all")
		}
		return a.withDeadLetters(cmd, *clusterName, func(nats *natsbus.Bus, letters []natsbus.DeadLetter) error {
			if !*all {
				var err error
				if letters, err = chooseDeadLetters(letters, numbers); err != nil {
					return err
				}
			}
			replayed := 0
			for _, letter := range letters {
				if err := nats.Replay(cmd.Context(), letter); errors.Is(err, natsbus.ErrTruncated) {
					a.log.Warn("skipped", "error", err)
				} else if err != nil {
					return fmt.Errorf("after %s: %w", text.Count(replayed, "dead letter"), err)
				} else {
					replayed++
				}
			}
			_, err := fmt.Fprintf(a.out, "Replayed %s.\n", text.Count(replayed, "dead letter"))
			return err
		})
	}
	return cmd
}

// chooseDeadLetters checks every number before anything is replayed.
func chooseDeadLetters(letters []natsbus.DeadLetter, numbers []string) ([]natsbus.DeadLetter, error) {
	chosen := map[uint64]bool{}
	for _, number := range numbers {
		sequence, err := strconv.ParseUint(number, 10, 64)
		i := slices.IndexFunc(letters, func(letter natsbus.DeadLetter) bool { return letter.Sequence == sequence })
		switch {
		case err != nil || i < 0:
			return nil, fmt.Errorf("there is no dead letter %.40s; `unmoor dead-letters list` shows their numbers", number)
		case letters[i].Truncated:
			return nil, fmt.Errorf("dead letter %d %w", sequence, natsbus.ErrTruncated)
		}
		chosen[sequence] = true
	}
	return slices.DeleteFunc(letters, func(letter natsbus.DeadLetter) bool { return !chosen[letter.Sequence] }), nil
}

func (a *app) withDeadLetters(cmd *cobra.Command, clusterName string, use func(*natsbus.Bus, []natsbus.DeadLetter) error) error {
	config := natsbus.FromEnv(clusterName)
	if config.URL == "" {
		return errors.New("set NATS_URL; without it, `unmoor run` has no messages and so no dead letters")
	}
	nats, err := natsbus.Open(config, a.log)
	if err != nil {
		return err
	}
	defer nats.Close()
	letters, err := nats.DeadLetters(cmd.Context())
	if err != nil {
		return err
	}
	return use(nats, letters)
}
