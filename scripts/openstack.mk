.PHONY: openstack

# docs/clouds/openstack.md says what this shows. The package nova-compute would bring
# a hypervisor; python3-nova has all the code.
openstack:
	@scripts/debian-tools.sh openstack python3-keystone python3-nova python3-placement python3-cinder keystone nova-common cinder-common rabbitmq-server iproute2
	@go test -c -tags openstack -o bin/lab/openstack ./test/openstack
	@exec scripts/openstack.sh bin/lab/openstack -test.v -test.timeout 20m $(OPENSTACK_FLAGS)
