package kube

import (
	appsv1 "k8s.io/api/apps/v1"
	storagev1 "k8s.io/api/storage/v1"
)

// These are read only to explain what is stuck.

func (c Client) StorageClasses() Resource[storagev1.StorageClass] {
	return newResource("storageclasses", c.API.StorageV1().StorageClasses())
}

func (c Client) CSIDrivers() Resource[storagev1.CSIDriver] {
	return newResource("csidrivers", c.API.StorageV1().CSIDrivers())
}

func (c Client) StatefulSets(namespace string) Resource[appsv1.StatefulSet] {
	return newResource("statefulsets", c.API.AppsV1().StatefulSets(namespace))
}
