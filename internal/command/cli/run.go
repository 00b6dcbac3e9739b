package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/unmoor/unmoor/internal/app/metrics"
	"github.com/unmoor/unmoor/internal/app/natsbus"
	"github.com/unmoor/unmoor/internal/app/settings"
	"github.com/unmoor/unmoor/internal/app/status"
	"github.com/unmoor/unmoor/internal/command/service"
)

func init() {
	register(run)
	register(relay)
	register(subscribe)
}

func run(a *app) *cobra.Command {
	return (&daemon{app: a, watches: true, repairs: true}).complete(&cobra.Command{
		Use:   "run",
		Short: "Watch the cluster, and repair as soon as a machine dies",
		Long: `Watch the cluster, and repair as soon as a machine dies.

This is relay, subscribe and a periodic sweep in one process. Without NATS_URL it
needs no broker. Of several replicas, one works and the others stand by.`,
	})
}

func relay(a *app) *cobra.Command {
	return (&daemon{app: a, watches: true}).complete(&cobra.Command{
		Use:   "relay",
		Short: "Watch the cluster, and publish its events to NATS",
		Long: `Watch the cluster, and publish its events and periodic sweeps to NATS_URL.

It needs no cloud credentials. Run "unmoor subscribe" to act on the events.`,
	})
}

func subscribe(a *app) *cobra.Command {
	return (&daemon{app: a, repairs: true}).complete(&cobra.Command{
		Use:   "subscribe",
		Short: "Repair what the events on NATS point at",
		Long: `Repair what the events on NATS_URL point at.

Any number of replicas share the work. "unmoor relay" publishes the events.`,
	})
}

// daemon is a verb that runs one half of the service, or both.
type daemon struct {
	*app
	watches, repairs bool

	clusterName   *string
	listen        string
	sweepInterval time.Duration
	leaderElect   bool
}

func clusterNameFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("cluster-name", natsbus.DefaultCluster, "this cluster's name in NATS subjects")
}

func (d *daemon) complete(cmd *cobra.Command) *cobra.Command {
	flags := cmd.Flags()
	d.clusterName = clusterNameFlag(cmd)
	flags.StringVar(&d.listen, "listen", ":8080", "address for /healthz, /readyz and /metrics; empty turns them off")
	if d.watches {
		flags.DurationVar(&d.sweepInterval, "sweep-interval", service.DefaultSweepInterval, "time between looks at the whole cluster")
		flags.BoolVar(&d.leaderElect, "leader-elect", true, "let one replica work at a time")
	}
	if d.repairs {
		d.settings.AddFlags(flags)
	}
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return d.serve(cmd.Context()) }
	return cmd
}

func (d *daemon) serve(ctx context.Context) error {
	config := service.Config{Bus: natsbus.FromEnv(*d.clusterName), Listen: d.listen, Metrics: metrics.New(), Log: d.log}
	if config.Bus.URL == "" && d.watches != d.repairs {
		return errors.New("set NATS_URL to the server that relay and subscribe share, or use `unmoor run`, which needs none")
	}
	if err := config.Bus.Validate(); err != nil {
		return err
	}
	if d.watches && d.sweepInterval < time.Second {
		return fmt.Errorf("--sweep-interval is %s, and must be at least 1s", d.sweepInterval)
	}
	cluster, err := d.restConfig()
	if err == nil && d.watches {
		config.Relay, err = d.relayHalf(cluster)
	}
	if err == nil && d.repairs {
		config.Engine, err = d.engineHalf(cluster, config.Metrics)
	}
	if err != nil {
		return err
	}
	return service.Run(ctx, config)
}

func (d *daemon) relayHalf(cluster *rest.Config) (half *service.Relay, err error) {
	half = &service.Relay{SweepInterval: d.sweepInterval}
	config := rest.CopyConfig(cluster)
	config.Timeout, config.ContentType, config.UserAgent = 0, runtime.ContentTypeProtobuf, "unmoor"
	if half.Kube, err = kubernetes.NewForConfig(config); err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	// The election writes a Lease, which a dry run must not.
	if d.leaderElect && !d.settings.DryRun {
		config.Timeout = service.ElectionTimeout
		half.Election, err = settings.Kube(config)
	}
	return half, err
}

func (d *daemon) engineHalf(cluster *rest.Config, counts *metrics.Metrics) (*service.Engine, error) {
	config, err := d.settings.Config(cluster, d.log, d.providers)
	if err != nil {
		return nil, err
	}
	config.OnCloudCall = counts.CloudCall
	trigger := status.Trigger{Kind: status.Subscribe}
	if d.watches {
		trigger = status.Trigger{Kind: status.Run, Elected: d.leaderElect, SweepSeconds: d.sweepInterval.Seconds()}
	}
	recorder, err := d.settings.Recorder(config, trigger, counts)
	return &service.Engine{Config: config, Recorder: recorder}, err
}
