{{- with $api := include "ebbtide.policyApi" . }}
apiVersion: {{ $api }}
kind: MutatingAdmissionPolicy
metadata:
  name: {{ include "ebbtide.globalName" $ }}
  {{- include "ebbtide.metadata" (list $ dict) | nindent 2 }}
spec:
  # A pod with no hook is better than no pod.
  failurePolicy: Ignore
  # A webhook may inject a sidecar after this policy has run.
  reinvocationPolicy: IfNeeded
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  variables:
    - name: grace
      expression: object.spec.?terminationGracePeriodSeconds.orValue(30)
    # The containers keep a sixth of the grace period for their own exit, but from 2 to 30 s.
    - name: timeout
      expression: variables.grace - [[variables.grace / 6, 2].max(), 30].min()
    # Values are passed on as text, so that the agent reports a mistake in one.
    - name: parameters
      expression: >-
        ['min-wait', 'settle', 'profile', 'tls',
        'ignore-port', 'ignore-peer', 'ignore-path', 'ignore-agent', 'ignore-comm']
        .filter(name, 'ebbtide.io/' + name in object.metadata.?annotations.orValue({}))
        .map(name, '&' + name + '=' + object.metadata.annotations['ebbtide.io/' + name].trim()
          .replace('%', '%25').replace('&', '%26').replace('#', '%23').replace('+', '%2B')
          .replace(' ', '%20').replace('\t', '%20').replace('\r', '').replace('\n', ','))
        .join('')
    - name: hook
      expression: >-
        {'httpGet': {'port': dyn(9753),
                     'path': dyn('/drain?timeout=' + string(variables.timeout) + 's' + variables.parameters)}}
    - name: hasIstioSidecar
      expression: >-
        [dyn(namespaceObject.metadata), dyn(object.metadata)].exists(metadata, has(metadata.labels) &&
          ['istio-injection', 'istio.io/rev', 'sidecar.istio.io/inject'].exists(label,
            label in metadata.labels && !(metadata.labels[label] in ['disabled', 'false'])))
    - name: excludedPorts
      expression: >-
        object.metadata.?annotations[?'traffic.sidecar.istio.io/excludeInboundPorts'].orValue('')
        .split(',').map(port, port.trim()).filter(port, port != '')
  matchConditions:
    # A hook on the pod's address would reach the node.
    - name: not-host-network
      expression: "!object.spec.?hostNetwork.orValue(false)"
    - name: not-windows
      expression: object.spec.?os.?name.orValue('') != 'windows'
    # The kubelet runs a static pod from its file, whatever its mirror says.
    - name: not-static
      expression: "!object.metadata.?annotations[?'kubernetes.io/config.mirror'].hasValue()"
    - name: grace-period-leaves-time
      expression: object.spec.?terminationGracePeriodSeconds.orValue(30) >= 5
  # An ApplyConfiguration would fail, in silence, for a pod that repeats a port or a variable.
  # Sidecars among the initContainers need no hook, as they are stopped after the others.
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          object.spec.containers.transformList(index, container, !has(container.lifecycle),
            JSONPatch{op: 'add', path: '/spec/containers/' + string(index) + '/lifecycle',
                      value: {'preStop': variables.hook}})
          + object.spec.containers.transformList(index, container,
            has(container.lifecycle) && !has(container.lifecycle.preStop),
            JSONPatch{op: 'add', path: '/spec/containers/' + string(index) + '/lifecycle/preStop',
                      value: variables.hook})
    # Istio does not rewrite the hook of its own sidecar, and strict mTLS would reset that call.
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          !variables.hasIstioSidecar || '9753' in variables.excludedPorts ? [] :
          (has(object.metadata.annotations) ? [] :
            [JSONPatch{op: 'add', path: '/metadata/annotations', value: {}}])
          + [JSONPatch{op: 'add', path: '/metadata/annotations/traffic.sidecar.istio.io~1excludeInboundPorts',
                       value: (variables.excludedPorts + ['9753']).join(',')}]
---
apiVersion: {{ $api }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: {{ include "ebbtide.globalName" $ }}
  {{- include "ebbtide.metadata" (list $ dict) | nindent 2 }}
spec:
  policyName: {{ include "ebbtide.globalName" $ }}
  matchResources:
    namespaceSelector:
      matchExpressions:
        - {key: ebbtide.io/drain, operator: In, values: [enabled, "true"]}
    objectSelector:
      matchExpressions:
        - {key: ebbtide.io/drain, operator: NotIn, values: [disabled, "false"]}
{{- end }}
