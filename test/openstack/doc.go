// Package openstack runs the OpenStack provider against Debian's Keystone, Nova, Placement
// and Cinder, and holds the lab's front to what they do. `make openstack` starts them.
package openstack
