package controlplane

import "fmt"

// arguments sets no timer: the figures must hold for a cluster as installed.
func (p *Plane) arguments(program string) []string {
	etcdURL := fmt.Sprintf("http://127.0.0.1:%d", p.etcdPort)
	switch program {
	case etcd:
		peerURL := fmt.Sprintf("http://127.0.0.1:%d", p.peerPort)
		return []string{
			"--data-dir=etcd", "--unsafe-no-fsync", "--quota-backend-bytes=8000000000",
			"--listen-client-urls=" + etcdURL, "--advertise-client-urls=" + etcdURL,
			"--listen-peer-urls=" + peerURL, "--initial-advertise-peer-urls=" + peerURL,
			"--initial-cluster=default=" + peerURL,
		}
	case apiServer:
		arguments := []string{
			"--etcd-servers=" + etcdURL,
			"--bind-address=127.0.0.1", fmt.Sprintf("--secure-port=%d", p.apiPort),
			"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
			"--service-cluster-ip-range=10.96.0.0/16",
			"--tls-cert-file=" + certFile, "--tls-private-key-file=" + keyFile,
			"--token-auth-file=" + tokenFile, "--authorization-mode=RBAC",
			"--service-account-issuer=https://kubernetes.default.svc",
			"--service-account-key-file=" + signingKeyFile, "--service-account-signing-key-file=" + signingKeyFile,
			"--allow-privileged",
		}
		if p.options.APIServerOnly {
			// Both wait for a controller to finish what they start.
			arguments = append(arguments, "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition")
		}
		return append(arguments, p.options.APIServerFlags...)
	case controllerManager:
		return []string{
			"--kubeconfig=" + p.Kubeconfig, "--leader-elect=false", "--secure-port=0",
			"--service-account-private-key-file=" + signingKeyFile, "--root-ca-file=" + certFile,
			"--flex-volume-plugin-dir=" + p.path("flex"),
		}
	default:
		return []string{"--kubeconfig=" + p.Kubeconfig, "--leader-elect=false", "--secure-port=0"}
	}
}
