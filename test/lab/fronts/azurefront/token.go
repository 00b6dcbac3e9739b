package azurefront

import (
	"net/http"
	"strings"
)

const audience = "https://management.core.windows.net/"

func (f *Front) describeTenant(w http.ResponseWriter, _ *http.Request) {
	tenant := f.server.URL + "/" + Tenant
	writeJSON(w, http.StatusOK, object{
		"issuer": tenant + "/v2.0", "authorization_endpoint": tenant + "/oauth2/v2.0/authorize", "token_endpoint": tenant + "/oauth2/v2.0/token",
	})
}

func issueToken(w http.ResponseWriter, r *http.Request) {
	proof := r.FormValue("client_secret") + r.FormValue("client_assertion")
	if r.FormValue("client_id") != ClientID || proof != ClientSecret || !strings.Contains(r.FormValue("scope"), audience) {
		writeJSON(w, http.StatusUnauthorized, object{"error": "invalid_client", "error_description": "AADSTS7000215: Invalid client secret provided.\r\nTrace ID: 0"})
		return
	}
	writeJSON(w, http.StatusOK, object{"token_type": "Bearer", "expires_in": 3599, "ext_expires_in": 3599, "access_token": AccessToken})
}

func (f *Front) listPermissions(*http.Request) reply {
	role := object{"actions": []string{"*/read", "Microsoft.Compute/*"}, "notActions": append([]string{}, f.currentQuirks().NotActions...)}
	return ok(object{"value": []object{role}})
}
