.PHONY: dist-gcf

dist-gcf:
	go run ./scripts/gcfsource dist/unmoor-gcf-source.zip
