# The provider is mocked, so nothing is contacted. module_test.go reads the plans.

mock_provider "google" {
  mock_resource "google_service_account" {
    defaults = {
      name   = "projects/shop/serviceAccounts/account@shop.iam.gserviceaccount.com"
      email  = "account@shop.iam.gserviceaccount.com"
      member = "serviceAccount:account@shop.iam.gserviceaccount.com"
    }
  }

  mock_resource "google_logging_project_sink" {
    defaults = {
      writer_identity = "serviceAccount:service-1@gcp-sa-logging.iam.gserviceaccount.com"
    }
  }
}

variables {
  project               = "shop"
  region                = "us-central1"
  source_zip            = "versions.tf"
  node_service_accounts = ["gke-nodes@shop.iam.gserviceaccount.com"]
}

run "defaults" {
  command = plan

  variables {
    gke_cluster = "projects/shop/locations/us-central1/clusters/prod"
  }
}

run "repairing" {
  command = plan

  variables {
    kubeconfig_secret = "kubeconfig"
    dry_run           = false
  }
}

run "cluster_by_short_name" {
  command         = plan
  expect_failures = [var.gke_cluster]

  variables {
    gke_cluster = "prod"
  }
}

run "no_cluster" {
  command         = plan
  expect_failures = [google_cloudfunctions2_function.unmoor]
}

run "fencing" {
  command = plan

  variables {
    kubeconfig_secret = "kubeconfig"
    dry_run           = false
    fence_after       = "1m30s"
    environment       = { UNMOOR_WEBHOOK_URL = "https://chat.example/s3cret" }
  }
}

run "fencing_in_dry_run" {
  command = plan

  variables {
    kubeconfig_secret = "kubeconfig"
    fence_after       = "30s"
    webhook_url       = "https://chat.example/s3cret"
  }
}

run "fencing_too_soon" {
  command         = plan
  expect_failures = [var.fence_after]

  variables {
    kubeconfig_secret = "kubeconfig"
    fence_after       = "29s"
  }
}

run "fencing_with_no_unit" {
  command         = plan
  expect_failures = [var.fence_after]

  variables {
    kubeconfig_secret = "kubeconfig"
    fence_after       = "60"
  }
}

run "helm_identity" {
  command = plan

  module {
    source = "./modules/helm-identity"
  }

  variables {
    dry_run = false
  }
}
