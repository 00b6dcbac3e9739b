.PHONY: dist-gcf

dist-gcf:
	go run ./scripts/gcfsource '$(DIST)/unmoor-gcf-source.zip'
