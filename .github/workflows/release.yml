# docs/install/binary.md says what this publishes, and what the repository must set.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  publish:
    needs: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: write
      packages: write
    env:
      GOFLAGS: -trimpath
      REGISTRY: ${{ vars.REGISTRY }}
      VERSION: ${{ github.ref_name }}
      IMAGE: ${{ vars.REGISTRY }}/unmoor
      IMAGE_ARCHS: amd64 arm64
      PLATFORMS: linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
      RELEASE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
    steps:
      - name: Check the settings
        run: ': "${REGISTRY:?set the repository variable REGISTRY, such as registry.example.com/team}"'
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          # A release takes nothing from a cache that another run wrote.
          cache: false
      - name: Build everything before anything is published
        run: make dist
      - name: Push the image and the chart
        env:
          LOGIN: ${{ secrets.REGISTRY_USER || github.actor }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD || github.token }}
        run: |
          docker login "${REGISTRY%%/*}" --username "$LOGIN" --password-stdin <<<"$PASSWORD"
          .tools/bin/helm registry login "${REGISTRY%%/*}" --username "$LOGIN" --password-stdin <<<"$PASSWORD"
          make push
          .tools/bin/helm push "dist/unmoor-${VERSION#v}.tgz" "oci://$REGISTRY/charts"
      - name: Publish the files
        env:
          GH_TOKEN: ${{ github.token }}
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: gh release create "$VERSION" dist/* --verify-tag --generate-notes --prerelease="$PRERELEASE"
