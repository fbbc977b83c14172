//! The formats of tokens, by issuer. Keys that are meant to be published, such as Stripe's `pk_` or
//! a Sentry DSN, are not listed.

use Class::{Alphanumeric, Base32, Base64, Digit, Dotted, Hex, Lower, Upper, Url, Word};
use Part::{Run, Text};

#[derive(Clone, Copy)]
pub enum Class {
    Digit,
    /// Digits and `a` to `f`.
    Hex,
    Base32,
    /// Lower-case letters and digits.
    Lower,
    /// Upper-case letters and digits.
    Upper,
    Alphanumeric,
    /// Alphanumeric, and `_`.
    Word,
    /// Alphanumeric, `_` and `-`.
    Url,
    /// Alphanumeric, `_`, `-`, `.` and `~`.
    Dotted,
    /// The standard and the URL-safe Base64 alphabets, and the padding `=`.
    Base64,
}

/// For each class, which bytes belong to it. A look-up is faster than calling `Class::has`.
static TABLES: [[bool; 256]; 10] = {
    let classes = [
        Digit,
        Hex,
        Base32,
        Lower,
        Upper,
        Alphanumeric,
        Word,
        Url,
        Dotted,
        Base64,
    ];
    let (mut tables, mut step) = ([[false; 256]; 10], 0);
    while step < classes.len() * 256 {
        let class = classes[step / 256];
        tables[class as usize][step % 256] = class.has(step as u8);
        step += 1;
    }
    tables
};

impl Class {
    /// For each byte, whether it belongs to the class.
    pub const fn table(self) -> &'static [bool; 256] {
        &TABLES[self as usize]
    }

    pub const fn has(self, byte: u8) -> bool {
        let is_alphanumeric = byte.is_ascii_alphanumeric();
        match self {
            Digit => byte.is_ascii_digit(),
            Hex => matches!(byte, b'0'..=b'9' | b'a'..=b'f'),
            Base32 => matches!(byte, b'A'..=b'Z' | b'2'..=b'7'),
            Lower => matches!(byte, b'0'..=b'9' | b'a'..=b'z'),
            Upper => matches!(byte, b'0'..=b'9' | b'A'..=b'Z'),
            Alphanumeric => is_alphanumeric,
            Word => is_alphanumeric || byte == b'_',
            Url => is_alphanumeric || matches!(byte, b'_' | b'-'),
            Dotted => is_alphanumeric || matches!(byte, b'_' | b'-' | b'.' | b'~'),
            Base64 => is_alphanumeric || matches!(byte, b'_' | b'-' | b'+' | b'/' | b'='),
        }
    }
}

pub enum Part {
    Text(&'static str),
    /// Characters of one class, with their minimum and maximum number.
    Run(Class, usize, usize),
}

pub struct Shape {
    pub issuer: &'static str,
    pub prefixes: &'static [&'static str],
    pub rest: &'static [Part],
    /// If at least this many characters follow the prefix, they are masked even when the format is
    /// wrong, as it is for a token that was cut short.
    pub masked_from: Option<usize>,
}

const fn shape(
    issuer: &'static str,
    prefixes: &'static [&'static str],
    rest: &'static [Part],
) -> Shape {
    Shape {
        issuer,
        prefixes,
        rest,
        masked_from: None,
    }
}

impl Shape {
    const fn masked_from(mut self, length: usize) -> Self {
        self.masked_from = Some(length);
        self
    }
}

const fn exactly(class: Class, length: usize) -> Part {
    Run(class, length, length)
}

const fn at_least(class: Class, length: usize) -> Part {
    Run(class, length, 2000)
}

/// No token is shorter, prefix included.
pub const SHORTEST_TOKEN: usize = 20;
pub const AWS: &str = "AWS";
pub const MAILGUN: &str = "Mailgun";
pub const GOOGLE_API: &str = "Google API";

/// The first row that fits names the issuer.
#[rustfmt::skip]
pub const SHAPES: &[Shape] = &[
    // Forges and builds
    shape("GitHub", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], &[at_least(Alphanumeric, 36)]).masked_from(20),
    shape("GitHub", &["ghs_"], &[Run(Alphanumeric, 1, 24), Text("_eyJ"), at_least(Dotted, 36)]),
    shape("GitHub", &["github_pat_"], &[at_least(Word, 70)]).masked_from(20),
    shape("GitLab", &["glpat-", "gldt-", "glrt-", "glrtr-", "glcbt-", "glptt-", "glft-", "glimt-", "glagent-", "gloas-", "glsoat-", "glffct-", "glwt-", "GR1348941"], &[at_least(Url, 20)]).masked_from(20),
    shape("Bitbucket", &["ATBB"], &[Run(Alphanumeric, 28, 32)]),
    shape("Atlassian", &["ATATT3", "ATCTT3"], &[at_least(Base64, 100)]),
    shape("Sourcegraph", &["sgp_"], &[Run(Word, 40, 57)]),
    shape("CircleCI", &["CCIPAT_", "CCIPRJ_"], &[Run(Alphanumeric, 20, 24), Text("_"), exactly(Alphanumeric, 40)]),
    shape("Buildkite", &["bkua_", "bkaa_", "bkaj_", "bkar_", "bkct_", "bkpt_", "bkpat_", "bkps_"], &[at_least(Dotted, 40)]),
    shape("SonarQube", &["squ_", "sqp_", "sqa_"], &[exactly(Hex, 40)]),
    // Clouds and hosting
    shape(AWS, &["AKIA", "ASIA"], &[exactly(Upper, 16)]),
    shape("Amazon Bedrock", &["ABSKQmVkcm9ja0FQSUtleS"], &[at_least(Base64, 80)]),
    shape(GOOGLE_API, &["AIza"], &[exactly(Url, 35)]).masked_from(35),
    shape("Google OAuth", &["GOCSPX-"], &[exactly(Url, 28)]),
    shape("Google OAuth", &["ya29."], &[at_least(Dotted, 80)]),
    shape("Azure", &["AccountKey="], &[exactly(Base64, 88)]),
    shape("Azure", &["SharedAccessKey="], &[exactly(Base64, 44)]),
    shape("Azure", &[""], &[exactly(Alphanumeric, 52), Text("JQQJ99"), exactly(Alphanumeric, 26)]),
    shape("Microsoft Entra", &[""], &[exactly(Dotted, 4), Text("Q~"), Run(Dotted, 31, 35)]),
    shape("Alibaba Cloud", &["LTAI"], &[exactly(Alphanumeric, 20)]),
    shape("DigitalOcean", &["dop_v1_", "doo_v1_", "dor_v1_"], &[exactly(Hex, 64)]),
    shape("Cloudflare", &["cfut_", "cfat_", "cfk_"], &[Run(Alphanumeric, 40, 48)]),
    shape("Heroku", &["HRKU-"], &[Run(Url, 36, 60)]),
    shape("Fly.io", &["fm2_", "fm1r_", "fm1a_"], &[at_least(Base64, 100)]),
    shape("Fly.io", &["fo1_"], &[exactly(Url, 43)]),
    shape("Netlify", &["nfp_", "nfc_", "nfo_", "nfu_", "nfb_"], &[exactly(Alphanumeric, 36)]),
    shape("Vercel", &["vcp_", "vci_", "vca_", "vcr_", "vck_"], &[Run(Alphanumeric, 50, 64)]),
    shape("Render", &["rnd_"], &[exactly(Alphanumeric, 28)]),
    shape("Supabase", &["sbp_", "sbp_oauth_"], &[exactly(Lower, 40)]),
    shape("Supabase", &["sb_secret_"], &[at_least(Url, 31)]),
    shape("PlanetScale", &["pscale_tkn_", "pscale_pw_", "pscale_oauth_"], &[Run(Url, 32, 64)]),
    shape("Databricks", &["dapi"], &[exactly(Hex, 32)]),
    shape("HashiCorp Vault", &["hvs.", "hvb.", "hvr."], &[at_least(Url, 24)]),
    shape("HCP Terraform", &["atlasv1."], &[at_least(Url, 60)]),
    shape("Pulumi", &["pul-"], &[exactly(Hex, 40)]),
    shape("Doppler", &["dp.pt.", "dp.st.", "dp.ct.", "dp.sa.", "dp.said.", "dp.scim.", "dp.audit."], &[Run(Dotted, 40, 80)]),
    shape("1Password", &["ops_eyJ"], &[at_least(Base64, 200)]),
    shape("Tailscale", &["tskey-auth-", "tskey-api-", "tskey-client-", "tskey-scim-", "tskey-webhook-"], &[Run(Alphanumeric, 8, 24), Text("-"), at_least(Alphanumeric, 20)]),
    shape("age", &["AGE-SECRET-KEY-1"], &[exactly(Upper, 58)]),
    // Package registries
    shape("npm", &["npm_", "npms_"], &[Run(Alphanumeric, 36, 48)]).masked_from(36),
    shape("PyPI", &["pypi-AgE"], &[at_least(Url, 50)]),
    shape("PyPI", &["pypi-"], &[at_least(Url, 85)]).masked_from(50),
    shape("RubyGems", &["rubygems_"], &[exactly(Hex, 48)]),
    shape("crates.io", &["cio"], &[exactly(Alphanumeric, 32)]),
    shape("NuGet", &["oy2"], &[exactly(Lower, 43)]),
    shape("Docker Hub", &["dckr_pat_", "dckr_oat_"], &[Run(Url, 27, 40)]),
    shape("JFrog", &["AKCp"], &[at_least(Alphanumeric, 69)]),
    shape("JFrog", &["cmVmdGtuOjAx"], &[exactly(Alphanumeric, 52)]),
    shape("Clojars", &["CLOJARS_"], &[exactly(Lower, 60)]),
    // Model providers
    shape("Anthropic", &["sk-ant-"], &[Run(Lower, 5, 8), Text("-"), at_least(Url, 40)]),
    shape("OpenRouter", &["sk-or-v1-"], &[exactly(Hex, 64)]),
    shape("OpenAI", &["sk-proj-", "sk-svcacct-", "sk-admin-", "sk-None-"], &[at_least(Url, 40)]),
    shape("OpenAI", &["sk-"], &[exactly(Alphanumeric, 48)]).masked_from(32),
    shape("DeepSeek", &["sk-"], &[exactly(Hex, 32)]),
    shape("Hugging Face", &["hf_", "api_org_"], &[exactly(Alphanumeric, 34)]),
    shape("Groq", &["gsk_"], &[exactly(Alphanumeric, 52)]),
    shape("xAI", &["xai-"], &[exactly(Alphanumeric, 80)]),
    shape("Perplexity", &["pplx-"], &[exactly(Alphanumeric, 48)]),
    shape("Replicate", &["r8_"], &[exactly(Alphanumeric, 37)]),
    shape("NVIDIA", &["nvapi-"], &[exactly(Url, 64)]),
    shape("Pinecone", &["pcsk_"], &[Run(Alphanumeric, 5, 7), Text("_"), at_least(Alphanumeric, 60)]),
    shape("Pinecone", &["pckey_"], &[at_least(Url, 40)]),
    shape("LangSmith", &["lsv2_pt_", "lsv2_sk_"], &[exactly(Hex, 32), Text("_"), exactly(Hex, 10)]),
    // Payment and shops
    shape("Stripe", &["sk_live_", "rk_live_"], &[at_least(Alphanumeric, 24)]).masked_from(20),
    shape("Stripe", &["whsec_"], &[Run(Alphanumeric, 32, 64)]),
    shape("Square", &["sq0atp-", "sq0csp-"], &[Run(Url, 22, 43)]),
    shape("Braintree", &["access_token$production$"], &[exactly(Lower, 16), Text("$"), exactly(Hex, 32)]),
    shape("Paddle", &["pdl_live_apikey_"], &[exactly(Lower, 26), Text("_"), exactly(Word, 26)]),
    shape("Shopify", &["shpat_", "shpca_", "shppa_", "shpss_"], &[exactly(Alphanumeric, 32)]),
    // Chat and mail
    shape("Slack", &["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxe-", "xapp-"], &[Run(Digit, 1, 14), Text("-"), at_least(Url, 24)]).masked_from(20),
    shape("Slack", &["hooks.slack.com/services/"], &[Run(Upper, 9, 13), Text("/"), Run(Upper, 9, 13), Text("/"), Run(Alphanumeric, 23, 25)]),
    shape("Discord", &["discord.com/api/webhooks/", "discordapp.com/api/webhooks/"], &[Run(Digit, 17, 20), Text("/"), Run(Url, 60, 80)]),
    shape("Discord", &["M", "N", "O"], &[Run(Alphanumeric, 23, 27), Text("."), exactly(Url, 6), Text("."), Run(Url, 27, 40)]),
    shape("Telegram", &["", "bot"], &[Run(Digit, 8, 10), Text(":AA"), exactly(Url, 33)]),
    shape("Twilio", &["SK"], &[exactly(Hex, 32)]),
    shape("SendGrid", &["SG."], &[exactly(Url, 22), Text("."), exactly(Url, 43)]),
    shape(MAILGUN, &["key-"], &[exactly(Hex, 32)]),
    shape("Mailchimp", &[""], &[exactly(Hex, 32), Text("-us"), Run(Digit, 1, 2)]),
    shape("Brevo", &["xkeysib-", "xsmtpsib-"], &[exactly(Hex, 64), Text("-"), exactly(Alphanumeric, 16)]),
    shape("Resend", &["re_"], &[exactly(Alphanumeric, 8), Text("_"), exactly(Alphanumeric, 24)]),
    // Tools for teams
    shape("Sentry", &["sntryu_", "sntrya_", "sntryi_", "sntrym_"], &[exactly(Hex, 64)]),
    shape("Sentry", &["sntrys_"], &[at_least(Base64, 80)]),
    shape("Grafana", &["glsa_"], &[exactly(Alphanumeric, 32), Text("_"), exactly(Hex, 8)]),
    shape("Grafana", &["glc_"], &[at_least(Base64, 60)]),
    shape("New Relic", &["NRAK-"], &[exactly(Upper, 27)]),
    shape("Dynatrace", &["dt0c01.", "dt0s01."], &[exactly(Base32, 24), Text("."), exactly(Base32, 64)]),
    shape("Postman", &["PMAK-"], &[exactly(Hex, 24), Text("-"), exactly(Hex, 34)]),
    shape("Linear", &["lin_api_"], &[exactly(Alphanumeric, 40)]),
    shape("Notion", &["ntn_"], &[exactly(Alphanumeric, 46)]),
    shape("Figma", &["figd_"], &[Run(Url, 40, 48)]),
    shape("Airtable", &["pat"], &[exactly(Alphanumeric, 14), Text("."), exactly(Hex, 64)]),
    shape("HubSpot", &["pat-na1-", "pat-na2-", "pat-eu1-"], &[exactly(Url, 36)]),
    shape("Mapbox", &["sk.eyJ"], &[at_least(Url, 40), Text("."), exactly(Url, 22)]),
];
