// Package cli is the unmoor command: one file for each verb.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/klog/v2"

	"github.com/unmoor/unmoor/internal/app/settings"
	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/providers"
)

// app is what every verb has.
type app struct {
	in          io.Reader
	out, errOut io.Writer
	log         *slog.Logger
	providers   []providers.Provider
	kube        *genericclioptions.ConfigFlags
	settings    settings.Engine
}

var verbs []func(*app) *cobra.Command

func register(verb func(*app) *cobra.Command) { verbs = append(verbs, verb) }

// exitCode ends the command with a code, and with no message.
type exitCode int

func (e exitCode) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

// Main runs the command on the given clouds, and returns its exit code.
func Main(args []string, in io.Reader, out, errOut io.Writer, clouds ...providers.Provider) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)

	root := newRoot(&app{in: in, out: out, errOut: errOut, providers: clouds})
	root.SetArgs(asPlugin(root, os.Args[0], args))
	err := root.ExecuteContext(ctx)
	if code, is := errors.AsType[exitCode](err); is || err == nil {
		return int(code)
	}
	fmt.Fprintln(errOut, "unmoor:", text.Plain(err.Error()))
	return 1
}

func newRoot(a *app) *cobra.Command {
	logFormat, logLevel := newChoice("text", "json"), newChoice("info", "debug", "warn", "error")
	root := &cobra.Command{
		Use:           "unmoor",
		Short:         "Free a dead node's volumes in seconds, and explain every other stuck volume",
		Version:       versionAndPlatform(),
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if err := settings.FillFromEnv(cmd.Flags()); err != nil {
				return err
			}
			return a.startLog(logFormat.value, logLevel.value)
		},
	}
	// Declared here, or cobra would also take -v, which to a user of kubectl means verbose.
	root.Flags().Bool("version", false, "print the version")
	root.SetVersionTemplate("unmoor {{.Version}}\n")
	root.SetIn(a.in)
	root.SetOut(a.out)
	root.SetErr(a.errOut)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	logFormat.addTo(root, root.PersistentFlags(), "log-format", "", "format of the log on stderr")
	logLevel.addTo(root, root.PersistentFlags(), "log-level", "", "least level to log")

	all := genericclioptions.NewConfigFlags(true)
	a.kube = &genericclioptions.ConfigFlags{
		KubeConfig: all.KubeConfig, Context: all.Context, ClusterName: all.ClusterName, AuthInfoName: all.AuthInfoName,
		Impersonate: all.Impersonate, ImpersonateGroup: all.ImpersonateGroup, Timeout: all.Timeout,
	}
	a.kube.AddFlags(root.PersistentFlags())
	cobra.CheckErr(root.RegisterFlagCompletionFunc("context", a.completeContext))
	for _, verb := range verbs {
		root.AddCommand(verb(a))
	}
	return root
}

func (a *app) startLog(format, levelName string) error {
	var level slog.Level
	err := level.UnmarshalText([]byte(levelName))
	options := &slog.HandlerOptions{Level: level}
	a.log = slog.New(slog.NewTextHandler(a.errOut, options))
	if format == "json" {
		a.log = slog.New(slog.NewJSONHandler(a.errOut, options))
	}
	klog.SetSlogLogger(a.log)
	return err
}

func (a *app) engine() (*settings.Handler, error) {
	config, err := a.restConfig()
	if err != nil {
		return nil, err
	}
	return a.settings.New(config, a.log, a.providers)
}
